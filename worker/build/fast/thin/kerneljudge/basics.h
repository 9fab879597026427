// Stand-ins for c10's small value types.
//
// Every thin header keeps one rule: it accepts nothing that torch's header refuses. What it lacks is a
// compile error, which sends the build down the stock path. Inline namespaces keep the symbols apart
// from libtorch's own.
#pragma once

#include <cassert>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include <kerneljudge/abi.h>

namespace c10 {
// torch's own definitions are included when a source needs them.
struct Half;
struct BFloat16;

inline namespace kerneljudge_c10 {

enum class ScalarType : int8_t { Byte, Char, Short, Int, Long, Half, Float, Double, Bool = 11, BFloat16 = 15 };
constexpr ScalarType kByte = ScalarType::Byte, kChar = ScalarType::Char, kShort = ScalarType::Short,
                     kInt = ScalarType::Int, kLong = ScalarType::Long, kHalf = ScalarType::Half,
                     kFloat = ScalarType::Float, kDouble = ScalarType::Double, kBool = ScalarType::Bool,
                     kBFloat16 = ScalarType::BFloat16;

enum class DeviceType : int8_t { CPU, CUDA };
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;
using DeviceIndex = int8_t;

struct Device final {
  Device(DeviceType type, DeviceIndex index = -1) : kj_place{static_cast<int8_t>(type), index} {}
  DeviceType type() const { return static_cast<DeviceType>(kj_place.type); }
  DeviceIndex index() const { return kj_place.index; }
  bool is_cuda() const { return type() == kCUDA; }
  bool is_cpu() const { return type() == kCPU; }
  bool operator==(const Device& other) const { return type() == other.type() && index() == other.index(); }
  bool operator!=(const Device& other) const { return !(*this == other); }
  kerneljudge::Place kj_place;
};

struct kj_TypeMeta {
  ScalarType toScalarType() const { return kj_type; }
  ScalarType kj_type;
};
inline bool operator==(kj_TypeMeta a, kj_TypeMeta b) { return a.kj_type == b.kj_type; }
inline bool operator!=(kj_TypeMeta a, kj_TypeMeta b) { return a.kj_type != b.kj_type; }
inline bool operator==(kj_TypeMeta a, ScalarType b) { return a.kj_type == b; }
inline bool operator!=(kj_TypeMeta a, ScalarType b) { return a.kj_type != b; }
inline bool operator==(ScalarType a, kj_TypeMeta b) { return a == b.kj_type; }
inline bool operator!=(ScalarType a, kj_TypeMeta b) { return a != b.kj_type; }

class IntArrayRef final {
 public:
  IntArrayRef() : kj_extent{nullptr, 0} {}
  IntArrayRef(const int64_t& only) : kj_extent{&only, 1} {}
  IntArrayRef(const int64_t* values, size_t count) : kj_extent{values, count} {}
  IntArrayRef(const std::initializer_list<int64_t>& list) : kj_extent{list.begin(), list.size()} {}
#ifdef _GLIBCXX_VECTOR
  IntArrayRef(const std::vector<int64_t>& vector) : kj_extent{vector.data(), vector.size()} {}
  std::vector<int64_t> vec() const { return {begin(), end()}; }
#endif
  size_t size() const { return kj_extent.count; }
  bool empty() const { return size() == 0; }
  const int64_t* data() const { return kj_extent.values; }
  const int64_t* begin() const { return data(); }
  const int64_t* end() const { return data() + size(); }
  const int64_t& operator[](size_t index) const { return data()[index]; }
  bool equals(IntArrayRef other) const {
    return size() == other.size() && (empty() || !std::memcmp(data(), other.data(), size() * sizeof(int64_t)));
  }
  kerneljudge::Extent kj_extent;
};
// Templates, as torch's are, so that neither side is converted.
template <class T, std::enable_if_t<std::is_same_v<T, IntArrayRef>, int> = 0>
bool operator==(T a, T b) { return a.equals(b); }
template <class T, std::enable_if_t<std::is_same_v<T, IntArrayRef>, int> = 0>
bool operator!=(T a, T b) { return !a.equals(b); }

}  // namespace kerneljudge_c10
}  // namespace c10

namespace kerneljudge {

template <class T> struct DtypeOf;
#define KJ_DTYPE(T, name) \
  template <> struct DtypeOf<T> { static constexpr int value = static_cast<int>(c10::ScalarType::name); }; \
  template <> struct TypeOf<c10::ScalarType::name> { using kj_type = T; };
template <c10::ScalarType> struct TypeOf;
KJ_DTYPE(uint8_t, Byte) KJ_DTYPE(int8_t, Char) KJ_DTYPE(int16_t, Short) KJ_DTYPE(int, Int)
KJ_DTYPE(int64_t, Long) KJ_DTYPE(c10::Half, Half) KJ_DTYPE(float, Float) KJ_DTYPE(double, Double)
KJ_DTYPE(bool, Bool) KJ_DTYPE(c10::BFloat16, BFloat16)
#undef KJ_DTYPE

inline Value whole(Kind kind, int64_t integer) { return Value{kind, {integer}}; }
inline Value none() { return whole(Kind::None, 0); }
inline Value value(const Value& given) { return given; }

// Only exact types are taken: torch would print or pass a converted one differently.
template <class T>
auto value(const T& given) -> std::enable_if_t<std::is_scalar_v<T> && !std::is_pointer_v<T>, Value> {
  if constexpr (std::is_same_v<T, c10::ScalarType>) {
    return whole(Kind::Dtype, static_cast<int64_t>(given));
  } else if constexpr (std::is_same_v<T, c10::DeviceType>) {
    return whole(Kind::DeviceType, static_cast<int64_t>(given));
  } else if constexpr (std::is_floating_point_v<T>) {
    Value made{Kind::Real, {}};
    made.real = given;
    return made;
  } else {
    constexpr Kind kind = std::is_same_v<T, bool> ? Kind::Bool
                          : sizeof(T) == 1        ? Kind::Char
                          : std::is_unsigned_v<T> ? Kind::UInt64
                                                  : Kind::Int64;
    return whole(kind, given);
  }
}
inline Value value(const char* text) {
  Value made{Kind::Text, {}};
  made.text = text;
  return made;
}
template <class T, class = typename T::traits_type>
auto value(const T& text) -> decltype(value(text.c_str())) { return value(text.c_str()); }
inline Value value(c10::kj_TypeMeta meta) { return whole(Kind::TypeMeta, static_cast<int64_t>(meta.kj_type)); }
inline Value value(c10::IntArrayRef ints) {
  Value made{Kind::Ints, {}};
  made.ints = ints.kj_extent;
  return made;
}
inline Value value(c10::Device device) {
  Value made{Kind::Device, {}};
  made.place = device.kj_place;
  return made;
}

template <class... Words>
[[noreturn]] void raise(Error error, const char* otherwise, const Words&... words) {
  const Value values[] = {value(otherwise), value(words)...};
  sizeof...(words) ? fail(error, values + 1, sizeof...(words)) : fail(error, values, 1);
  __builtin_unreachable();
}

}  // namespace kerneljudge

namespace c10 {
inline namespace kerneljudge_c10 {

struct Scalar {
  template <class T, std::enable_if_t<std::is_arithmetic_v<T> && sizeof(T) <= 8, int> = 0>
  Scalar(T number) : kj_value(kerneljudge::value(number)) {}
  kerneljudge::Value kj_value;
};

struct TensorOptions {
  TensorOptions() = default;
  TensorOptions(ScalarType type) : kj_dtype(kerneljudge::value(type)) {}
  TensorOptions(kj_TypeMeta meta) : TensorOptions(meta.kj_type) {}
  TensorOptions(Device device) : kj_device(kerneljudge::value(device)) {}
  TensorOptions(DeviceType type) : TensorOptions(Device(type)) {}

  TensorOptions dtype(ScalarType type) const { return {kerneljudge::value(type), kj_device, 0}; }
  TensorOptions dtype(kj_TypeMeta meta) const { return dtype(meta.kj_type); }
  TensorOptions device(Device device) const { return {kj_dtype, kerneljudge::value(device), 0}; }
  TensorOptions device(DeviceType type, DeviceIndex index) const { return device(Device(type, index)); }
  TensorOptions device(const char* name) const noexcept {
    const kerneljudge::Place place = kerneljudge::place(name);
    return device(static_cast<DeviceType>(place.type), place.index);
  }
  // A source that passes anything but false takes the stock path.
  TensorOptions requires_grad(bool) const { return *this; }

  kerneljudge::Value kj_dtype = kerneljudge::none(), kj_device = kerneljudge::none();

 private:
  TensorOptions(kerneljudge::Value dtype, kerneljudge::Value device, int) : kj_dtype(dtype), kj_device(device) {}
};
inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions dtype(kj_TypeMeta meta) { return meta; }
inline TensorOptions device(Device device) { return device; }

}  // namespace kerneljudge_c10
namespace cuda {}
}  // namespace c10

namespace at {
using namespace c10;
namespace cuda {
using namespace c10::cuda;
}
}  // namespace at
