// Stand-ins for c10's small value types.
//
// Every thin header keeps one rule: it accepts nothing that torch's header refuses. What it lacks is a
// compile error, which sends the build down the stock path. A type that operators take must also convert from
// all that torch's converts from, or another overload would be chosen. Inline namespaces keep the symbols apart
// from libtorch's own. Standard headers that are slow to read come first, and only for a source that needs them.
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

#ifdef _GLIBCXX_OPTIONAL
using std::make_optional;
using std::nullopt;
using std::nullopt_t;
using std::optional;
#endif

inline namespace kerneljudge_c10 {

enum class ScalarType : int8_t { Byte, Char, Short, Int, Long, Half, Float, Double, Bool = 11, BFloat16 = 15 };
constexpr ScalarType kByte = ScalarType::Byte, kChar = ScalarType::Char, kShort = ScalarType::Short,
                     kInt = ScalarType::Int, kLong = ScalarType::Long, kHalf = ScalarType::Half,
                     kFloat = ScalarType::Float, kDouble = ScalarType::Double, kBool = ScalarType::Bool,
                     kBFloat16 = ScalarType::BFloat16;

enum class DeviceType : int8_t { CPU, CUDA };
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;
using DeviceIndex = int8_t;

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

struct Device final {
  Device(DeviceType type, DeviceIndex index = -1) : kj_place{static_cast<int8_t>(type), index} {}
  template <class Char, std::enable_if_t<std::is_same_v<Char, char>, int> = 0>
  explicit Device(const Char* name) : kj_place(kerneljudge::place(name)) {}
#ifdef _BASIC_STRING_H
  Device(const std::string& name) : Device(name.c_str()) {}
#endif
  DeviceType type() const { return static_cast<DeviceType>(kj_place.type); }
  DeviceIndex index() const { return kj_place.index; }
  bool is_cuda() const { return type() == kCUDA; }
  bool is_cpu() const { return type() == kCPU; }
  bool operator==(const Device& other) const { return type() == other.type() && index() == other.index(); }
  bool operator!=(const Device& other) const { return !(*this == other); }
  kerneljudge::Place kj_place;
};

struct kj_TypeMeta {
  kj_TypeMeta() = delete;
  explicit kj_TypeMeta(ScalarType type) : kj_type(type) {}
  ScalarType toScalarType() const { return kj_type; }
  ScalarType kj_type;
};
inline bool operator==(kj_TypeMeta a, kj_TypeMeta b) { return a.kj_type == b.kj_type; }
inline bool operator!=(kj_TypeMeta a, kj_TypeMeta b) { return a.kj_type != b.kj_type; }
inline bool operator==(kj_TypeMeta a, ScalarType b) { return a.kj_type == b; }
inline bool operator!=(kj_TypeMeta a, ScalarType b) { return a.kj_type != b; }
inline bool operator==(ScalarType a, kj_TypeMeta b) { return a == b.kj_type; }
inline bool operator!=(ScalarType a, kj_TypeMeta b) { return a != b.kj_type; }

[[noreturn]] inline void kj_refuse(const char* message) {
  kerneljudge::Value text{kerneljudge::Kind::Text, {}};
  text.text = message;
  kerneljudge::fail(kerneljudge::Error::Runtime, &text, 1);
}

template <class T> class ArrayRef final {
 public:
  ArrayRef() : values_(nullptr), count_(0) {}
  ArrayRef(const T& only) : values_(&only), count_(1) {}
  ArrayRef(const T* values, size_t count) : values_(values), count_(count) {}
  ArrayRef(const T* begin, const T* end) : values_(begin), count_(end - begin) {}
  ArrayRef(const std::initializer_list<T>& list) : values_(list.begin()), count_(list.size()) {}
  template <size_t N> ArrayRef(const T (&array)[N]) : values_(array), count_(N) {}
  template <class Container, class Data = decltype(std::declval<Container>().data()),
            class = std::enable_if_t<std::is_same_v<Data, T*> || std::is_same_v<Data, const T*>>>
  ArrayRef(const Container& container) : values_(container.data()), count_(container.size()) {}
  // As in torch, which guards against keeping a temporary.
  template <class U> std::enable_if_t<std::is_same_v<U, T>> operator=(U&&) = delete;
  template <class U> std::enable_if_t<std::is_same_v<U, T>> operator=(std::initializer_list<U>) = delete;
#ifdef _GLIBCXX_VECTOR
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }
#endif
  size_t size() const { return count_; }
  bool empty() const { return size() == 0; }
  const T* data() const { return values_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  const T& operator[](size_t index) const { return data()[index]; }
  const T& front() const {
    if (empty()) kj_refuse("ArrayRef: attempted to access front() of empty list");
    return *begin();
  }
  const T& back() const {
    if (empty()) kj_refuse("ArrayRef: attempted to access back() of empty list");
    return end()[-1];
  }
  bool equals(ArrayRef other) const {
    static_assert(std::is_integral_v<T>);
    return size() == other.size() && (empty() || !std::memcmp(data(), other.data(), size() * sizeof(T)));
  }

 private:
  const T* values_;
  size_t count_;
};
using IntArrayRef = ArrayRef<int64_t>;

// Templates, as torch's are, so that neither side is converted.
template <class T> bool operator==(ArrayRef<T> a, ArrayRef<T> b) { return a.equals(b); }
template <class T> bool operator!=(ArrayRef<T> a, ArrayRef<T> b) { return !a.equals(b); }
#ifdef _GLIBCXX_VECTOR
template <class T> bool operator==(ArrayRef<T> a, const std::vector<T>& b) { return a.equals(b); }
template <class T> bool operator!=(ArrayRef<T> a, const std::vector<T>& b) { return !a.equals(b); }
template <class T> bool operator==(const std::vector<T>& a, ArrayRef<T> b) { return b.equals(a); }
template <class T> bool operator!=(const std::vector<T>& a, ArrayRef<T> b) { return !b.equals(a); }
#endif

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
template <class T, std::enable_if_t<std::is_same_v<T, c10::IntArrayRef>, int> = 0> Value value(const T& ints) {
  Value made{Kind::Ints, {}};
  made.ints = {ints.data(), ints.size()};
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
  Scalar() : Scalar(0) {}
#define KJ_FROM(T, As) Scalar(T number) : kj_value(kerneljudge::value(static_cast<As>(number))) {}
  KJ_FROM(int, long) KJ_FROM(long, long) KJ_FROM(long long, long) KJ_FROM(unsigned, long)
  KJ_FROM(unsigned long, unsigned long) KJ_FROM(float, double) KJ_FROM(double, double)
#undef KJ_FROM
  template <class T, std::enable_if_t<std::is_same_v<T, bool>, int> = 0>
  Scalar(T truth) : kj_value(kerneljudge::value(truth)) {}
  template <class T, std::enable_if_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>, long> = 0>
  Scalar(T number) : Scalar(static_cast<float>(number)) {}
  kerneljudge::Value kj_value;

 private:
  // torch has this one too, and it makes some calls with {1, 2} ambiguous.
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0> Scalar(T, bool);
};

struct TensorOptions {
  TensorOptions() {}
  TensorOptions(ScalarType type) : kj_dtype(kerneljudge::value(type)) {}
  TensorOptions(kj_TypeMeta meta) : TensorOptions(meta.kj_type) {}
  TensorOptions(MemoryFormat format) : kj_memory_format(kerneljudge::value(static_cast<int>(format))) {}
  template <class... Parts, class = std::enable_if_t<std::is_constructible_v<Device, Parts&&...>>>
  TensorOptions(Parts&&... parts) : kj_device(kerneljudge::value(Device(parts...))) {}

  TensorOptions dtype(ScalarType type) const { return kj_with(&TensorOptions::kj_dtype, type); }
  TensorOptions dtype(kj_TypeMeta meta) const { return dtype(meta.kj_type); }
  TensorOptions memory_format(MemoryFormat format) const { return kj_with(&TensorOptions::kj_memory_format, format); }
  template <class... Parts> TensorOptions device(Parts&&... parts) const noexcept {
    return kj_with(&TensorOptions::kj_device, Device(parts...));
  }
  // A source that passes anything but false takes the stock path.
  TensorOptions requires_grad(bool) const { return *this; }

  kerneljudge::Value kj_format_or(kerneljudge::Value given) const {
    if (given.kind == kerneljudge::Kind::None) return kj_memory_format;
    if (kj_memory_format.kind == kerneljudge::Kind::None) return given;
    kj_refuse("Cannot set memory_format both in TensorOptions and explicit argument; please delete the redundant setter.");
  }
  kerneljudge::Value kj_dtype = kerneljudge::none(), kj_device = kerneljudge::none(), kj_memory_format = kerneljudge::none();

 private:
  TensorOptions kj_with(kerneljudge::Value TensorOptions::*part, const TensorOptions& from) const {
    TensorOptions changed = *this;
    changed.*part = from.*part;
    return changed;
  }
};
inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions dtype(kj_TypeMeta meta) { return meta; }
inline TensorOptions device(Device device) { return device; }

}  // namespace kerneljudge_c10
namespace cuda {}
}  // namespace c10

namespace at {
using namespace c10;
namespace Reduction {
enum Reduction { None, Mean, Sum };
}
namespace cuda {
using namespace c10::cuda;
}
}  // namespace at
