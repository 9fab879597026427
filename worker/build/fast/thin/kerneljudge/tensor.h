// The stand-in for at::Tensor. It owns a real one, and every method goes to the bridge.
#pragma once

#include <kerneljudge/accessor.h>
#include <kerneljudge/macros.h>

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
  Tensor& operator=(const Tensor& other) && { return copy_(other); }
  Tensor& operator=(const Scalar& number) && { return fill_(number); }

  bool defined() const { return kj_get(Property::Defined); }
  int64_t dim() const { return kj_get(Property::Dim); }
  int64_t ndimension() const { return dim(); }
  int64_t numel() const { return kj_get(Property::Numel); }
  int64_t element_size() const { return kj_get(Property::ElementSize); }
  int64_t storage_offset() const { return kj_get(Property::StorageOffset); }
  size_t nbytes() const { return numel() * element_size(); }
  bool is_contiguous() const { return kj_get(Property::Contiguous); }
  int64_t size(int64_t dim) const { return kerneljudge::size(kj_handle, dim); }
  int64_t stride(int64_t dim) const { return kerneljudge::stride(kj_handle, dim); }
  IntArrayRef sizes() const { return kj_ints(kerneljudge::sizes(kj_handle)); }
  IntArrayRef strides() const { return kj_ints(kerneljudge::strides(kj_handle)); }
  ScalarType scalar_type() const { return static_cast<ScalarType>(kj_get(Property::Dtype)); }
  kj_TypeMeta dtype() const { return {scalar_type()}; }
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

  Tensor contiguous() const { return is_contiguous() ? *this : kj_call("contiguous", "", *this); }
  Tensor clone() const { return kj_call("clone", "", *this); }
  Tensor detach() const { return kj_call("detach", "", *this); }
  Tensor t() const { return kj_call("t", "", *this); }
  Tensor mT() const { return kj_call("mT", "", *this); }
  Tensor transpose(int64_t a, int64_t b) const { return kj_call("transpose", "int", *this, a, b); }
  Tensor permute(IntArrayRef dims) const { return kj_call("permute", "", *this, dims); }
  Tensor view(IntArrayRef sizes) const { return kj_call("view", "", *this, sizes); }
  Tensor reshape(IntArrayRef sizes) const { return kj_call("reshape", "", *this, sizes); }
  Tensor expand(IntArrayRef sizes) const { return kj_call("expand", "", *this, sizes); }
  Tensor view_as(const Tensor& other) const { return kj_call("view_as", "", *this, other); }
  Tensor flatten(int64_t from = 0, int64_t to = -1) const { return kj_call("flatten", "using_ints", *this, from, to); }
  Tensor squeeze() const { return kj_call("squeeze", "", *this); }
  Tensor squeeze(int64_t dim) const { return kj_call("squeeze", "dim", *this, dim); }
  Tensor unsqueeze(int64_t dim) const { return kj_call("unsqueeze", "", *this, dim); }
  Tensor select(int64_t dim, int64_t index) const { return kj_call("select", "int", *this, dim, index); }
  Tensor operator[](int64_t index) const { return select(0, index); }
  Tensor narrow(int64_t dim, int64_t from, int64_t count) const { return kj_call("narrow", "", *this, dim, from, count); }
  Tensor slice(int64_t dim, int64_t from, int64_t to, int64_t step = 1) const {
    return kj_call("slice", "Tensor", *this, dim, from, to, step);
  }
  Tensor triu(int64_t diagonal = 0) const { return kj_call("triu", "", *this, diagonal); }
  Tensor tril(int64_t diagonal = 0) const { return kj_call("tril", "", *this, diagonal); }
  Tensor diag(int64_t diagonal = 0) const { return kj_call("diag", "", *this, diagonal); }
  Tensor sum() const { return kj_call("sum", "", *this); }
  // A template takes no list in braces, which some versions of torch find ambiguous.
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0> Tensor sum(T dim, bool keep = false) const {
    return kj_call("sum", "dim_IntList", *this, IntArrayRef(dim), keep);
  }
  Tensor matmul(const Tensor& other) const { return kj_call("matmul", "", *this, other); }
  Tensor mm(const Tensor& other) const { return kj_call("mm", "", *this, other); }
  Tensor bmm(const Tensor& other) const { return kj_call("bmm", "", *this, other); }
  Tensor mv(const Tensor& other) const { return kj_call("mv", "", *this, other); }

  Tensor to(ScalarType type) const { return kj_call("to", "dtype", *this, type); }
  Tensor to(kj_TypeMeta meta) const { return to(meta.kj_type); }
  Tensor to(TensorOptions options) const {
    return kj_call("to", "dtype_layout", *this, options.kj_dtype, kerneljudge::none(), options.kj_device);
  }
  Tensor to(Device device, ScalarType type) const { return kj_call("to", "device", *this, device, type); }
  Tensor toType(ScalarType type) const { return to(type); }
  Tensor type_as(const Tensor& other) const { return kj_call("type_as", "", *this, other); }
  Tensor cuda() const { return to(options().device(kCUDA)); }
  Tensor cpu() const { return to(options().device(kCPU)); }
  Tensor new_empty(IntArrayRef sizes, TensorOptions options = {}) const { return kj_make("new_empty", "", options, *this, sizes); }
  Tensor new_zeros(IntArrayRef sizes, TensorOptions options = {}) const { return kj_make("new_zeros", "", options, *this, sizes); }

  Tensor& zero_() const { return kj_change("zero_", ""); }
  Tensor& fill_(const Scalar& number) const { return kj_change("fill_", "Scalar", number); }
  Tensor& copy_(const Tensor& other, bool async = false) const { return kj_change("copy_", "", other, async); }
  Tensor& triu_(int64_t diagonal = 0) const { return kj_change("triu_", "", diagonal); }
  Tensor& tril_(int64_t diagonal = 0) const { return kj_change("tril_", "", diagonal); }

#define KJ_ARITHMETIC(name, symbol)                                                                   \
  Tensor name(const Tensor& other) const { return kj_call(#name, "Tensor", *this, other); }           \
  Tensor name(const Scalar& other) const { return kj_call(#name, "Scalar", *this, other); }           \
  Tensor& name##_(const Tensor& other) const { return kj_change(#name "_", "Tensor", other); }        \
  Tensor& name##_(const Scalar& other) const { return kj_change(#name "_", "Scalar", other); }        \
  Tensor& operator symbol##=(const Tensor& other) { return name##_(other); }                          \
  Tensor& operator symbol##=(const Scalar& other) { return name##_(other); }                          \
  friend Tensor operator symbol(const Tensor& a, const Tensor& b) { return a.name(b); }               \
  friend Tensor operator symbol(const Tensor& a, const Scalar& b) { return a.name(b); }
  KJ_ARITHMETIC(add, +) KJ_ARITHMETIC(sub, -) KJ_ARITHMETIC(mul, *) KJ_ARITHMETIC(div, /)
#undef KJ_ARITHMETIC
  friend Tensor operator+(const Scalar& a, const Tensor& b) { return b.add(a); }
  friend Tensor operator*(const Scalar& a, const Tensor& b) { return b.mul(a); }

  explicit Tensor(kerneljudge::Handle owned) : kj_handle(owned) {}
  template <class... Arguments>
  static Tensor kj_call(const char* name, const char* overload, const Arguments&... arguments) {
    const kerneljudge::Value values[] = {kj_value(arguments)...};
    return Tensor(kerneljudge::call(name, overload, values, sizeof...(arguments)));
  }
  template <class... Arguments>
  static Tensor kj_make(const char* name, const char* overload, TensorOptions options, const Arguments&... arguments) {
    return kj_call(name, overload, arguments..., options.kj_dtype, kerneljudge::none(), options.kj_device);
  }
  template <class T> static kerneljudge::Value kj_value(const T& given) { return kerneljudge::value(given); }
  static kerneljudge::Value kj_value(const Scalar& number) { return number.kj_value; }
  static kerneljudge::Value kj_value(const Tensor& tensor) {
    kerneljudge::Value made{kerneljudge::Kind::Tensor, {}};
    made.tensor = const_cast<kerneljudge::Handle*>(&tensor.kj_handle);
    return made;
  }

 private:
  int64_t kj_get(Property property) const { return kerneljudge::property(kj_handle, property); }
  static IntArrayRef kj_ints(kerneljudge::Extent extent) { return IntArrayRef(extent.values, extent.count); }
  template <class... Arguments>
  Tensor& kj_change(const char* name, const char* overload, const Arguments&... arguments) const {
    kj_call(name, overload, *this, arguments...);
    return const_cast<Tensor&>(*this);
  }
  template <class Accessor, class T, size_t N> Accessor kj_access() const {
    static_assert(N > 0);
    TORCH_CHECK(dim() == N, "TensorAccessor expected ", N, " dims but tensor has ", dim());
    return Accessor(data_ptr<T>(), sizes().data(), strides().data());
  }

  kerneljudge::Handle kj_handle;
};

}  // namespace kerneljudge_at
}  // namespace at
