"""A tiled product in CUDA that adds the bias and applies ReLU before it stores a result."""

import torch
import torch.nn as nn
from torch.utils.cpp_extension import load_inline

source = r"""
#include <torch/extension.h>
#include <ATen/cuda/CUDAContext.h>

constexpr int TILE = 16;

__global__ void gemm_bias_relu_kernel(
    const float* x, const float* weight, const float* bias, float* y, int M, int N, int K
) {
    // The extra column keeps a warp's reads of different rows in different banks.
    __shared__ float xs[TILE][TILE + 1], ws[TILE][TILE + 1];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int m = blockIdx.y * TILE + ty, n = blockIdx.x * TILE + tx;
    const int weight_row = blockIdx.x * TILE + ty;

    float sum = 0;
    for (int k = tx; k - tx < K; k += TILE) {
        xs[ty][tx] = m < M && k < K ? x[m * K + k] : 0.f;
        ws[ty][tx] = weight_row < N && k < K ? weight[weight_row * K + k] : 0.f;
        __syncthreads();
        for (int i = 0; i < TILE; ++i) sum += xs[ty][i] * ws[tx][i];
        __syncthreads();
    }
    if (m < M && n < N) y[m * N + n] = fmaxf(sum + bias[n], 0.f);
}

torch::Tensor gemm_bias_relu(torch::Tensor x, torch::Tensor weight, torch::Tensor bias) {
    const int M = x.size(0), K = x.size(1), N = weight.size(0);
    auto y = torch::empty({M, N}, x.options());
    const dim3 grid((N + TILE - 1) / TILE, (M + TILE - 1) / TILE), block(TILE, TILE);
    gemm_bias_relu_kernel<<<grid, block, 0, at::cuda::getCurrentCUDAStream()>>>(
        x.data_ptr<float>(), weight.data_ptr<float>(), bias.data_ptr<float>(), y.data_ptr<float>(), M, N, K);
    return y;
}
"""

extension = load_inline(
    name="cuda_gemm_bias_relu",
    cpp_sources="torch::Tensor gemm_bias_relu(torch::Tensor x, torch::Tensor weight, torch::Tensor bias);",
    cuda_sources=source,
    functions=["gemm_bias_relu"],
)


class ModelNew(nn.Module):
    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__()
        # Built as the reference builds it, so that the same seed gives it the same weights.
        self.linear = nn.Linear(in_features, out_features)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.gemm_bias_relu(x.contiguous(), self.linear.weight, self.linear.bias)
