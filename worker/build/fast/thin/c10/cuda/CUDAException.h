#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <kerneljudge/macros.h>

#define C10_CUDA_CHECK(kj_call)                                      \
  do {                                                               \
    const cudaError_t kj_status = kj_call;                           \
    if (kj_status != cudaSuccess) {                                  \
      cudaGetLastError();                                            \
      AT_ERROR("CUDA error: ", cudaGetErrorString(kj_status));       \
    }                                                                \
  } while (0)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
