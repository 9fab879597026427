"""Problem 2 in C++, for the CPU device: a tile of B stays in cache while every row of A passes over it."""

import torch
import torch.nn as nn
from torch.utils.cpp_extension import load_inline

source = r"""
#include <torch/extension.h>
#include <algorithm>

constexpr int64_t TILE_K = 32;
constexpr int64_t TILE_N = 256;

torch::Tensor matmul_tiled(torch::Tensor A, torch::Tensor B) {
    TORCH_CHECK(A.dim() == 2 && B.dim() == 2 && A.size(1) == B.size(0), "A and B do not multiply");
    A = A.contiguous();
    B = B.contiguous();
    const int64_t M = A.size(0), K = A.size(1), N = B.size(1);
    auto C = torch::zeros({M, N}, A.options());
    const float* a = A.data_ptr<float>();
    const float* b = B.data_ptr<float>();
    float* c = C.data_ptr<float>();

    for (int64_t k0 = 0; k0 < K; k0 += TILE_K) {
        const int64_t k1 = std::min(k0 + TILE_K, K);
        for (int64_t n0 = 0; n0 < N; n0 += TILE_N) {
            const int64_t n1 = std::min(n0 + TILE_N, N);
            for (int64_t m = 0; m < M; ++m) {
                for (int64_t k = k0; k < k1; ++k) {
                    const float scale = a[m * K + k];
                    for (int64_t n = n0; n < n1; ++n) c[m * N + n] += scale * b[k * N + n];
                }
            }
        }
    }
    return C;
}
"""

extension = load_inline(
    name="cpu_tiled",
    cpp_sources=source,
    functions=["matmul_tiled"],
    extra_cflags=["-O3"],
)


class ModelNew(nn.Module):
    def forward(self, A: torch.Tensor, B: torch.Tensor) -> torch.Tensor:
        return extension.matmul_tiled(A, B)
