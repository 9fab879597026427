// What load_inline puts before every CUDA source.
#pragma once

#include <ATen/ATen.h>

namespace torch {
using namespace at;
using Dtype = at::ScalarType;
constexpr Dtype kUInt8 = at::kByte, kInt8 = at::kChar, kInt16 = at::kShort, kInt32 = at::kInt, kInt64 = at::kLong,
                kFloat16 = at::kHalf, kFloat32 = at::kFloat, kFloat64 = at::kDouble, kF16 = at::kHalf,
                kF32 = at::kFloat, kF64 = at::kDouble;

inline namespace kerneljudge_torch {

template <class T> Tensor kj_tensor(kerneljudge::Data form, const T* values, size_t count, const TensorOptions& options) {
  return Tensor(kerneljudge::tensor_of(form, kerneljudge::DtypeOf<T>::value, {values, count}, options.kj_dtype,
                                       options.kj_device, options.kj_memory_format));
}
template <class T, int = kerneljudge::DtypeOf<T>::value> Tensor tensor(T number, const TensorOptions& options = {}) {
  return kj_tensor(kerneljudge::Data::Number, &number, 1, options);
}
template <class T> Tensor tensor(std::initializer_list<T> numbers, const TensorOptions& options = {}) {
  return kj_tensor(kerneljudge::Data::Braces, numbers.begin(), numbers.size(), options);
}
template <class T> Tensor tensor(ArrayRef<T> numbers, const TensorOptions& options = {}) {
  return kj_tensor(kerneljudge::Data::Array, numbers.data(), numbers.size(), options);
}
#ifdef _GLIBCXX_VECTOR
template <class T> Tensor tensor(const std::vector<T>& numbers, const TensorOptions& options = {}) {
  return tensor(ArrayRef<T>(numbers), options);
}
#endif

// The factories that hide those of namespace at, from operators.py.
#ifdef KJ_TORCH_FUNCTIONS
KJ_TORCH_FUNCTIONS
#endif

}  // namespace kerneljudge_torch

// Hides at::cuda, as torch's own does.
namespace cuda {}
}  // namespace torch
