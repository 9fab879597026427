#pragma once

#include <c10/cuda/CUDAException.h>

namespace kerneljudge {
// From torch's stable C interface.
extern "C" int32_t aoti_torch_get_current_cuda_stream(int32_t device_index, void** stream);
}  // namespace kerneljudge

namespace c10::cuda {
inline namespace kerneljudge_cuda {

class CUDAStream {
 public:
  CUDAStream(cudaStream_t stream, kerneljudge::Kind) : stream_(stream) {}
  operator cudaStream_t() const { return stream_; }
  cudaStream_t stream() const { return stream_; }
  void synchronize() const { C10_CUDA_CHECK(cudaStreamSynchronize(stream_)); }

 private:
  cudaStream_t stream_;
};

inline CUDAStream getCurrentCUDAStream(DeviceIndex index = -1) {
  void* stream = nullptr;
  TORCH_CHECK(kerneljudge::aoti_torch_get_current_cuda_stream(index, &stream) == 0, "CUDA error: no current stream");
  return {static_cast<cudaStream_t>(stream), kerneljudge::Kind::None};
}
inline CUDAStream getDefaultCUDAStream() { return {nullptr, kerneljudge::Kind::None}; }

}  // namespace kerneljudge_cuda
}  // namespace c10::cuda
