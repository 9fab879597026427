"""Problem 2 on tensor cores, through wmma in TF32. Needs compute capability 8.0 or later."""

import torch
import torch.nn as nn
from torch.utils.cpp_extension import load_inline

cuda_source = r"""
#include <torch/extension.h>
#include <cuda_runtime.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;

// Eight warps, two down and four across, each with 4 x 2 fragments of 16 x 16.
constexpr int TILE = 128, DEPTH = 16, THREADS = 256;
constexpr int A_STRIDE = DEPTH + 4, B_STRIDE = TILE + 8;  // padded against bank conflicts

// Four neighbours in a row, with zeros beyond the edges. `col` is a multiple of 4.
__device__ __forceinline__ float4 load4(const float* matrix, int rows, int cols, int row, int col) {
    if (row >= rows || col >= cols) return make_float4(0, 0, 0, 0);
    const float* p = matrix + (size_t)row * cols + col;
    if (cols % 4 == 0) return *reinterpret_cast<const float4*>(p);
    const int left = cols - col;
    return make_float4(p[0], left > 1 ? p[1] : 0, left > 2 ? p[2] : 0, left > 3 ? p[3] : 0);
}

// Tensor cores truncate what they are given, so round first.
__device__ __forceinline__ void store_tf32(float* to, float4 v) {
    *reinterpret_cast<float4*>(to) = make_float4(wmma::__float_to_tf32(v.x), wmma::__float_to_tf32(v.y),
                                                 wmma::__float_to_tf32(v.z), wmma::__float_to_tf32(v.w));
}

__global__ void __launch_bounds__(THREADS, 2)
tf32_kernel(const float* __restrict__ A, const float* __restrict__ B, float* __restrict__ C,
            int M, int N, int K) {
    __shared__ __align__(32) float As[2][TILE][A_STRIDE];
    __shared__ __align__(32) float Bs[2][DEPTH][B_STRIDE];
    __shared__ __align__(32) float staging[THREADS / 32][16 * 16];
    const int row0 = blockIdx.y * TILE, col0 = blockIdx.x * TILE;
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int warp_row = warp / 4 * 64, warp_col = warp % 4 * 32;
    const int a_row = threadIdx.x / 4, a_col = threadIdx.x % 4 * 4;
    const int b_row = warp, b_col = lane * 4;

    wmma::fragment<wmma::accumulator, 16, 16, 8, float> sum[4][2];
    #pragma unroll
    for (int i = 0; i < 8; ++i) wmma::fill_fragment(sum[i / 2][i % 2], 0.0f);

    float4 next_a[2], next_b[2];
    const auto fetch = [&](int k0) {
        #pragma unroll
        for (int part = 0; part < 2; ++part) {
            next_a[part] = load4(A, M, K, row0 + a_row + part * 64, k0 + a_col);
            next_b[part] = load4(B, K, N, k0 + b_row + part * 8, col0 + b_col);
        }
    };
    fetch(0);
    for (int k0 = 0, buffer = 0; k0 < K; k0 += DEPTH, buffer ^= 1) {
        #pragma unroll
        for (int part = 0; part < 2; ++part) {
            store_tf32(&As[buffer][a_row + part * 64][a_col], next_a[part]);
            store_tf32(&Bs[buffer][b_row + part * 8][b_col], next_b[part]);
        }
        __syncthreads();

        fetch(k0 + DEPTH);
        #pragma unroll
        for (int k = 0; k < DEPTH; k += 8) {
            wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::row_major> a;
            wmma::fragment<wmma::matrix_b, 16, 16, 8, wmma::precision::tf32, wmma::row_major> b[2];
            wmma::load_matrix_sync(b[0], &Bs[buffer][k][warp_col], B_STRIDE);
            wmma::load_matrix_sync(b[1], &Bs[buffer][k][warp_col + 16], B_STRIDE);
            #pragma unroll
            for (int i = 0; i < 4; ++i) {
                wmma::load_matrix_sync(a, &As[buffer][warp_row + i * 16][k], A_STRIDE);
                wmma::mma_sync(sum[i][0], a, b[0], sum[i][0]);
                wmma::mma_sync(sum[i][1], a, b[1], sum[i][1]);
            }
        }
    }

    // A fragment can only be stored whole, so it passes through shared memory to be cut at the edges.
    #pragma unroll
    for (int i = 0; i < 8; ++i) {
        wmma::store_matrix_sync(staging[warp], sum[i / 2][i % 2], 16, wmma::mem_row_major);
        __syncwarp();
        for (int e = lane; e < 16 * 16; e += 32) {
            const int row = row0 + warp_row + i / 2 * 16 + e / 16;
            const int col = col0 + warp_col + i % 2 * 16 + e % 16;
            if (row < M && col < N) C[(size_t)row * N + col] = staging[warp][e];
        }
        __syncwarp();
    }
}

torch::Tensor matmul_tf32(torch::Tensor A, torch::Tensor B) {
    TORCH_CHECK(A.is_cuda() && B.is_cuda(), "A and B must be on the GPU");
    TORCH_CHECK(A.dim() == 2 && B.dim() == 2 && A.size(1) == B.size(0), "A and B do not multiply");
    A = A.contiguous();
    B = B.contiguous();
    const int M = A.size(0), K = A.size(1), N = B.size(1);
    auto C = torch::empty({M, N}, A.options());

    const dim3 grid((N + TILE - 1) / TILE, (M + TILE - 1) / TILE);
    tf32_kernel<<<grid, THREADS>>>(
        A.data_ptr<float>(), B.data_ptr<float>(), C.data_ptr<float>(), M, N, K);
    const cudaError_t error = cudaGetLastError();
    TORCH_CHECK(error == cudaSuccess, cudaGetErrorString(error));
    return C;
}
"""

extension = load_inline(
    name="cuda_tensor_core",
    cpp_sources="torch::Tensor matmul_tf32(torch::Tensor A, torch::Tensor B);",
    cuda_sources=cuda_source,
    functions=["matmul_tf32"],
    extra_cuda_cflags=["-O3"],
)


class ModelNew(nn.Module):
    def forward(self, A: torch.Tensor, B: torch.Tensor) -> torch.Tensor:
        return extension.matmul_tf32(A, B)
