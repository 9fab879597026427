"""Triton: each program reads one row once, and writes it normalised and scaled."""

import torch
import torch.nn as nn
import triton
import triton.language as tl


@triton.jit
def rms_norm_kernel(X, Scale, Y, features, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < features
    at = tl.program_id(0) * features + columns
    x = tl.load(X + at, mask=inside, other=0.0)
    rms = tl.sqrt(tl.sum(x * x, axis=0) / features + 1e-6)
    tl.store(Y + at, x / rms * tl.load(Scale + columns, mask=inside), mask=inside)


class ModelNew(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.randn(features))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.contiguous()
        rows, features = x.shape
        y = torch.empty_like(x)
        rms_norm_kernel[(rows,)](x, self.scale, y, features, BLOCK=triton.next_power_of_2(features))
        return y
