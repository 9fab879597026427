#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>

#include <c10/cuda/CUDAStream.h>

namespace kerneljudge {
// From torch's stable C interface.
extern "C" int32_t torch_get_current_cuda_blas_handle(void** handle);
}  // namespace kerneljudge

namespace at::cuda {
// It names no type of torch's, so libtorch's own is called.
cudaDeviceProp* getCurrentDeviceProperties();

inline namespace kerneljudge_context {
inline cublasHandle_t getCurrentCUDABlasHandle() {
  void* handle = nullptr;
  TORCH_CHECK(kerneljudge::torch_get_current_cuda_blas_handle(&handle) == 0, "CUDA error: no cuBLAS handle");
  return static_cast<cublasHandle_t>(handle);
}
}  // namespace kerneljudge_context
}  // namespace at::cuda

#define AT_CUDA_CHECK(kj_call) C10_CUDA_CHECK(kj_call)
