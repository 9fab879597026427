#pragma once

#include <ATen/ATen.h>
#include <c10/cuda/CUDAStream.h>

namespace c10::cuda {
inline namespace kerneljudge_cuda {

class OptionalCUDAGuard {
 public:
  explicit OptionalCUDAGuard(Device device) : guard_(kerneljudge::enter_device(device.kj_place)) {}
  explicit OptionalCUDAGuard(at::kj_OptionalDevice device)
      : guard_(device.kj_present ? kerneljudge::enter_device(device.kj_device.kj_place) : nullptr) {}
  OptionalCUDAGuard(const OptionalCUDAGuard&) = delete;
  void operator=(const OptionalCUDAGuard&) = delete;
  ~OptionalCUDAGuard() { kerneljudge::leave_device(guard_); }

 private:
  void* guard_;
};

class CUDAGuard {
 public:
  explicit CUDAGuard(Device device) : guard_(device) {}
  explicit CUDAGuard(DeviceIndex index) : guard_(Device(kCUDA, index)) {}

 private:
  OptionalCUDAGuard guard_;
};

}  // namespace kerneljudge_cuda
}  // namespace c10::cuda
