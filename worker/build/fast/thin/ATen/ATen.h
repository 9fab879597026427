// The functions of namespace at that generated kernels use.
#pragma once

#include <kerneljudge/tensor.h>

namespace at {
inline namespace kerneljudge_at {

#define KJ_FACTORY(name, overload)                                           \
  inline Tensor name(IntArrayRef sizes, TensorOptions options = {}) {        \
    return Tensor::kj_make(#name, overload, options, sizes);                 \
  }                                                                          \
  inline Tensor name##_like(const Tensor& like, TensorOptions options = {}) { \
    return Tensor::kj_make(#name "_like", "", options, like);                \
  }
KJ_FACTORY(empty, "memory_format") KJ_FACTORY(zeros, "") KJ_FACTORY(ones, "")
#undef KJ_FACTORY

inline Tensor full(IntArrayRef sizes, const Scalar& number, TensorOptions options = {}) {
  return Tensor::kj_make("full", "", options, sizes, number);
}
inline Tensor from_blob(void* memory, IntArrayRef sizes, const TensorOptions& options = {}) {
  return Tensor(kerneljudge::from_blob(memory, sizes.kj_extent, nullptr, options.kj_dtype, options.kj_device));
}
inline Tensor from_blob(void* memory, IntArrayRef sizes, IntArrayRef strides, const TensorOptions& options = {}) {
  return Tensor(
      kerneljudge::from_blob(memory, sizes.kj_extent, &strides.kj_extent, options.kj_dtype, options.kj_device));
}

#define KJ_PRODUCT(name)                                                     \
  inline Tensor name(const Tensor& a, const Tensor& b) { return a.name(b); } \
  inline Tensor& name##_out(Tensor& out, const Tensor& a, const Tensor& b) { \
    Tensor::kj_call(#name, "out", a, b, out);                                \
    return out;                                                              \
  }
KJ_PRODUCT(matmul) KJ_PRODUCT(mm) KJ_PRODUCT(bmm) KJ_PRODUCT(mv)
#undef KJ_PRODUCT

inline Tensor mul(const Tensor& a, const Tensor& b) { return a.mul(b); }
inline Tensor mul(const Tensor& a, const Scalar& b) { return a.mul(b); }
inline Tensor add(const Tensor& a, const Tensor& b) { return a.add(b); }
inline Tensor transpose(const Tensor& tensor, int64_t a, int64_t b) { return tensor.transpose(a, b); }
inline Tensor triu(const Tensor& tensor, int64_t diagonal = 0) { return tensor.triu(diagonal); }
inline Tensor tril(const Tensor& tensor, int64_t diagonal = 0) { return tensor.tril(diagonal); }
inline Tensor diag(const Tensor& tensor, int64_t diagonal = 0) { return tensor.diag(diagonal); }

struct kj_OptionalDevice {
  bool kj_present;
  Device kj_device;
};
inline kj_OptionalDevice device_of(const Tensor& tensor) {
  return {tensor.defined(), tensor.defined() ? tensor.device() : Device(kCPU)};
}

}  // namespace kerneljudge_at
}  // namespace at
