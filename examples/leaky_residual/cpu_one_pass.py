"""C++ for the CPU device: one pass over memory, where torch makes two."""

import torch
import torch.nn as nn
from torch.utils.cpp_extension import load_inline

source = r"""
#include <torch/extension.h>
#include <algorithm>

torch::Tensor leaky_residual(torch::Tensor x, torch::Tensor residual, double slope) {
    auto y = torch::empty_like(x);
    const float* a = x.data_ptr<float>();
    const float* b = residual.data_ptr<float>();
    float* out = y.data_ptr<float>();
    const float scale = slope;
    for (int64_t i = 0, count = x.numel(); i < count; ++i) {
        const float sum = a[i] + b[i];
        out[i] = std::max(sum, scale * sum);  // For a slope below 1.
    }
    return y;
}
"""

extension = load_inline(
    name="cpu_one_pass", cpp_sources=source, functions=["leaky_residual"], extra_cflags=["-O3"]
)


class ModelNew(nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()
        self.slope = slope

    def forward(self, x: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
        return extension.leaky_residual(x.contiguous(), residual.contiguous(), self.slope)
