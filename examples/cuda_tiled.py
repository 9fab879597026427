"""Problem 2 in CUDA, in fp32: 128 x 128 tiles in shared memory, 8 x 8 outputs in a thread's registers."""

import torch
import torch.nn as nn
from torch.utils.cpp_extension import load_inline

cuda_source = r"""
#include <torch/extension.h>
#include <cuda_runtime.h>

constexpr int TILE = 128, DEPTH = 8, THREADS = 256;

// Four neighbours in a row, with zeros beyond the edges. `col` is a multiple of 4.
__device__ __forceinline__ float4 load4(const float* matrix, int rows, int cols, int row, int col) {
    if (row >= rows || col >= cols) return make_float4(0, 0, 0, 0);
    const float* p = matrix + (size_t)row * cols + col;
    if (cols % 4 == 0) return *reinterpret_cast<const float4*>(p);
    const int left = cols - col;
    return make_float4(p[0], left > 1 ? p[1] : 0, left > 2 ? p[2] : 0, left > 3 ? p[3] : 0);
}

// A thread owns two runs of 4, half a tile apart, so that a warp's reads meet no bank conflict.
__device__ __forceinline__ int owned(int lane, int i) { return lane * 4 + i % 4 + i / 4 * (TILE / 2); }

__global__ void __launch_bounds__(THREADS, 2)
tiled_kernel(const float* __restrict__ A, const float* __restrict__ B, float* __restrict__ C,
             int M, int N, int K) {
    __shared__ __align__(16) float As[2][DEPTH][TILE + 4];  // transposed
    __shared__ __align__(16) float Bs[2][DEPTH][TILE];
    const int row0 = blockIdx.y * TILE, col0 = blockIdx.x * TILE;
    const int tx = threadIdx.x % 16, ty = threadIdx.x / 16;
    const int a_row = threadIdx.x / 2, a_col = threadIdx.x % 2 * 4;
    const int b_row = threadIdx.x / 32, b_col = threadIdx.x % 32 * 4;

    float sum[8][8] = {};
    float4 next_a = load4(A, M, K, row0 + a_row, a_col);
    float4 next_b = load4(B, K, N, b_row, col0 + b_col);
    // With two buffers, one barrier a step is enough.
    for (int k0 = 0, buffer = 0; k0 < K; k0 += DEPTH, buffer ^= 1) {
        As[buffer][a_col + 0][a_row] = next_a.x;
        As[buffer][a_col + 1][a_row] = next_a.y;
        As[buffer][a_col + 2][a_row] = next_a.z;
        As[buffer][a_col + 3][a_row] = next_a.w;
        *reinterpret_cast<float4*>(&Bs[buffer][b_row][b_col]) = next_b;
        __syncthreads();

        // The next step's loads are in flight during this step's arithmetic.
        next_a = load4(A, M, K, row0 + a_row, k0 + DEPTH + a_col);
        next_b = load4(B, K, N, k0 + DEPTH + b_row, col0 + b_col);
        #pragma unroll
        for (int k = 0; k < DEPTH; ++k) {
            float a[8], b[8];
            #pragma unroll
            for (int i = 0; i < 8; ++i) {
                a[i] = As[buffer][k][owned(ty, i)];
                b[i] = Bs[buffer][k][owned(tx, i)];
            }
            #pragma unroll
            for (int i = 0; i < 8; ++i) {
                #pragma unroll
                for (int j = 0; j < 8; ++j) sum[i][j] += a[i] * b[j];
            }
        }
    }

    #pragma unroll
    for (int i = 0; i < 8; ++i) {
        #pragma unroll
        for (int j = 0; j < 8; ++j) {
            const int row = row0 + owned(ty, i), col = col0 + owned(tx, j);
            if (row < M && col < N) C[(size_t)row * N + col] = sum[i][j];
        }
    }
}

torch::Tensor matmul_tiled(torch::Tensor A, torch::Tensor B) {
    TORCH_CHECK(A.is_cuda() && B.is_cuda(), "A and B must be on the GPU");
    TORCH_CHECK(A.dim() == 2 && B.dim() == 2 && A.size(1) == B.size(0), "A and B do not multiply");
    A = A.contiguous();
    B = B.contiguous();
    const int M = A.size(0), K = A.size(1), N = B.size(1);
    auto C = torch::empty({M, N}, A.options());

    const dim3 grid((N + TILE - 1) / TILE, (M + TILE - 1) / TILE);
    tiled_kernel<<<grid, THREADS>>>(
        A.data_ptr<float>(), B.data_ptr<float>(), C.data_ptr<float>(), M, N, K);
    const cudaError_t error = cudaGetLastError();
    TORCH_CHECK(error == cudaSuccess, cudaGetErrorString(error));
    return C;
}
"""

extension = load_inline(
    name="cuda_tiled",
    cpp_sources="torch::Tensor matmul_tiled(torch::Tensor A, torch::Tensor B);",
    cuda_sources=cuda_source,
    functions=["matmul_tiled"],
    extra_cuda_cflags=["-O3"],
)


class ModelNew(nn.Module):
    def forward(self, A: torch.Tensor, B: torch.Tensor) -> torch.Tensor:
        return extension.matmul_tiled(A, B)
