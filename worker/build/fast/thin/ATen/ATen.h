// The functions of namespace at. Those that are torch's operators come from operators.py, as KJ_AT_FUNCTIONS.
#pragma once

#include <kerneljudge/tensor.h>

namespace at {
inline namespace kerneljudge_at {

inline Tensor from_blob(void* memory, IntArrayRef sizes, const TensorOptions& options = {}) {
  return Tensor(
      kerneljudge::from_blob(memory, {sizes.data(), sizes.size()}, nullptr, options.kj_dtype, options.kj_device));
}
inline Tensor from_blob(void* memory, IntArrayRef sizes, IntArrayRef strides, const TensorOptions& options = {}) {
  const kerneljudge::Extent steps{strides.data(), strides.size()};
  return Tensor(
      kerneljudge::from_blob(memory, {sizes.data(), sizes.size()}, &steps, options.kj_dtype, options.kj_device));
}

struct kj_OptionalDevice {
  bool kj_present;
  Device kj_device;
};
inline kj_OptionalDevice device_of(const Tensor& tensor) {
  return {tensor.defined(), tensor.defined() ? tensor.device() : Device(kCPU)};
}

#ifdef KJ_AT_FUNCTIONS
KJ_AT_FUNCTIONS
#endif

}  // namespace kerneljudge_at
}  // namespace at
