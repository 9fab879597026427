// The stand-in for at::Tensor. It owns a real one, and every method goes to the bridge.
// The methods that are torch's operators come from operators.py, as KJ_METHODS.
#pragma once

#include <kerneljudge/accessor.h>
#include <kerneljudge/macros.h>
#include <kerneljudge/operands.h>

namespace at {
inline namespace kerneljudge_at {

struct DeprecatedTypeProperties {
  bool is_cuda() const { return kj_device.is_cuda(); }
  ScalarType scalarType() const { return kj_type; }
  Device kj_device;
  ScalarType kj_type;
};

class Tensor {
  using Property = kerneljudge::Property;

 public:
  Tensor() : kj_handle(kerneljudge::undefined()) {}
  Tensor(const Tensor& other) : kj_handle(kerneljudge::share(other.kj_handle)) {}
  Tensor(Tensor&& other) noexcept : kj_handle(other.kj_handle) { other.kj_handle = kerneljudge::undefined(); }
  ~Tensor() { kerneljudge::release(kj_handle); }
  Tensor& operator=(const Tensor& other) & {
    kerneljudge::Handle old = kj_handle;
    kj_handle = kerneljudge::share(other.kj_handle);
    kerneljudge::release(old);
    return *this;
  }
  // As in torch, assigning to a temporary such as C[i] writes its elements.
  Tensor& operator=(const Tensor& other) && { return kj_change("copy_", "", other); }
  Tensor& operator=(const Scalar& number) && { return kj_change("fill_", "Scalar", number); }

  bool defined() const { return kj_get(Property::Defined); }
  int64_t dim() const { return kj_get(Property::Dim); }
  int64_t ndimension() const { return dim(); }
  int64_t numel() const { return kj_get(Property::Numel); }
  int64_t element_size() const { return kj_get(Property::ElementSize); }
  int64_t storage_offset() const { return kj_get(Property::StorageOffset); }
  size_t nbytes() const { return numel() * element_size(); }
  bool is_floating_point() const { return kj_get(Property::Floating); }
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    return kerneljudge::is_contiguous(kj_handle, static_cast<int>(format));
  }
  int64_t size(int64_t dim) const { return kerneljudge::size(kj_handle, dim); }
  int64_t stride(int64_t dim) const { return kerneljudge::stride(kj_handle, dim); }
  IntArrayRef sizes() const { return kj_ints(kerneljudge::sizes(kj_handle)); }
  IntArrayRef strides() const { return kj_ints(kerneljudge::strides(kj_handle)); }
  ScalarType scalar_type() const { return static_cast<ScalarType>(kj_get(Property::Dtype)); }
  kj_TypeMeta dtype() const { return kj_TypeMeta(scalar_type()); }
  Device device() const {
    const kerneljudge::Place place = kerneljudge::place(kj_handle);
    return Device(static_cast<DeviceType>(place.type), place.index);
  }
  DeviceIndex get_device() const { return device().index(); }
  bool is_cuda() const { return defined() && device().is_cuda(); }
  bool is_cpu() const { return defined() && device().is_cpu(); }
  TensorOptions options() const { return TensorOptions(dtype()).device(device()); }
  DeprecatedTypeProperties type() const { return {device(), scalar_type()}; }

  void* data_ptr() const { return kerneljudge::data(kj_handle); }
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const { return data_ptr(); }
  template <class T> T* data_ptr() const {
    return static_cast<T*>(kerneljudge::data(kj_handle, kerneljudge::DtypeOf<T>::value));
  }
  template <class T> T* mutable_data_ptr() const { return data_ptr<T>(); }
  template <class T> const T* const_data_ptr() const { return data_ptr<T>(); }
  template <class T> T* data() const { return data_ptr<T>(); }
  template <class T> T item() const {
    static_assert(std::is_arithmetic_v<T>);
    const kerneljudge::Value found = kerneljudge::item(kj_handle, kerneljudge::DtypeOf<T>::value);
    return found.kind == kerneljudge::Kind::Real ? static_cast<T>(found.real) : static_cast<T>(found.integer);
  }

  template <class T, size_t N> TensorAccessor<T, N> accessor() const& {
    return kj_access<TensorAccessor<T, N>, T, N>();
  }
  template <class T, size_t N> void accessor() && = delete;
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
  PackedTensorAccessor32<T, N, Traits> packed_accessor32() const& {
    TORCH_CHECK(numel() <= INT32_MAX, "numel needs to be smaller than int32_t max; otherwise, please use packed_accessor64");
    return kj_access<PackedTensorAccessor32<T, N, Traits>, T, N>();
  }
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
  void packed_accessor32() && = delete;
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
  PackedTensorAccessor64<T, N, Traits> packed_accessor64() const& {
    return kj_access<PackedTensorAccessor64<T, N, Traits>, T, N>();
  }
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
  void packed_accessor64() && = delete;

  // torch writes these by hand too.
  Tensor contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    return is_contiguous(format) ? *this : kj_call({"contiguous", ""}, {kj_self(), kerneljudge::operand(format)});
  }
  Tensor to(kj_TypeMeta type, bool non_blocking = false, bool copy = false) const {
    using kerneljudge::value;
    return kj_call({"to", "dtype"}, {kj_self(), value(type.kj_type), value(non_blocking), value(copy)});
  }
  Tensor to(Device device, kj_TypeMeta type, bool non_blocking = false, bool copy = false) const {
    using kerneljudge::value;
    return kj_call({"to", "device"}, {kj_self(), value(device), value(type.kj_type), value(non_blocking), value(copy)});
  }
  Tensor toType(ScalarType type) const { return kj_to(options().dtype(type)); }
  Tensor cuda() const { return kj_to(options().device(kCUDA)); }
  Tensor cpu() const { return kj_to(options().device(kCPU)); }
  Tensor operator[](int64_t index) const {
    return kj_call({"select", "int"}, {kj_self(), kerneljudge::value(0), kerneljudge::value(index)});
  }
  Tensor operator-() const { return kj_call({"neg", ""}, {kj_self()}); }

#define KJ_BINARY(symbol, name, reversed)                                                                    \
  friend Tensor operator symbol(const Tensor& a, const Tensor& b) { return a.kj_with(#name, "Tensor", b); }  \
  friend Tensor operator symbol(const Tensor& a, const Scalar& b) { return a.kj_with(#name, "Scalar", b); }  \
  friend Tensor operator symbol(const Scalar& a, const Tensor& b) { return reversed; }
#define KJ_ARITHMETIC(symbol, name, reversed)                                                                \
  KJ_BINARY(symbol, name, reversed)                                                                          \
  Tensor& operator symbol##=(const Tensor& other) { return kj_change(#name "_", "Tensor", other); }          \
  Tensor& operator symbol##=(const Scalar& other) { return kj_change(#name "_", "Scalar", other); }
  KJ_ARITHMETIC(+, add, b + a) KJ_ARITHMETIC(-, sub, b.kj_filled(a) -= b)
  KJ_ARITHMETIC(*, mul, b * a) KJ_ARITHMETIC(/, div, b.kj_filled(a) /= b)
  KJ_BINARY(<, lt, b > a) KJ_BINARY(<=, le, b >= a) KJ_BINARY(==, eq, b.kj_with("eq", "Scalar", a))
  KJ_BINARY(>, gt, b < a) KJ_BINARY(>=, ge, b <= a) KJ_BINARY(!=, ne, b.kj_with("ne", "Scalar", a))
#undef KJ_ARITHMETIC
#undef KJ_BINARY

#ifdef KJ_METHODS
  KJ_METHODS
#endif

  // Like torch's pointer, it converts from a literal 0, which makes some calls with {0} ambiguous.
  struct kj_Owned {
    kj_Owned(kerneljudge::Handle handle) : kj_handle(handle) {}
    kj_Owned(decltype(nullptr)) : kj_handle(kerneljudge::undefined()) {}
    kerneljudge::Handle kj_handle;
  };
  explicit Tensor(kj_Owned owned) : kj_handle(owned.kj_handle) {}
  static Tensor kj_call(kerneljudge::Operator op, std::initializer_list<kerneljudge::Value> arguments) {
    return Tensor(kerneljudge::call(op, arguments.begin(), arguments.size()));
  }
  static Tensor kj_make(kerneljudge::Operator op, std::initializer_list<kerneljudge::Value> arguments) {
    return Tensor(kerneljudge::call_factory(op, arguments.begin(), arguments.size()));
  }

 private:
  int64_t kj_get(Property property) const { return kerneljudge::property(kj_handle, property); }
  static IntArrayRef kj_ints(kerneljudge::Extent extent) { return IntArrayRef(extent.values, extent.count); }
  kerneljudge::Value kj_self() const { return kerneljudge::operand(*this); }
  template <class T> Tensor kj_with(const char* name, const char* overload, const T& other) const {
    return kj_call({name, overload}, {kj_self(), kerneljudge::operand(other)});
  }
  template <class T> Tensor& kj_change(const char* name, const char* overload, const T& other) {
    kj_with(name, overload, other);
    return *this;
  }
  Tensor kj_to(const TensorOptions& options) const {
    return kj_call({"to", "dtype_layout"}, {kj_self(), options.kj_dtype, kerneljudge::none(), options.kj_device});
  }
  Tensor kj_filled(const Scalar& number) const { return kj_call({"empty_like", ""}, {kj_self()}) = number; }
  template <class Accessor, class T, size_t N> Accessor kj_access() const {
    static_assert(N > 0);
    TORCH_CHECK(dim() == N, "TensorAccessor expected ", N, " dims but tensor has ", dim());
    return Accessor(data_ptr<T>(), sizes().data(), strides().data());
  }

  kerneljudge::Handle kj_handle;
};

}  // namespace kerneljudge_at
}  // namespace at
