"""RMS normalisation of each row, with a learned scale."""

import torch
import torch.nn as nn

ROWS, FEATURES = 512, 1024


class Model(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        # Random, because a kernel could ignore a scale of ones.
        self.scale = nn.Parameter(torch.randn(features))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * torch.rsqrt(x.square().mean(dim=1, keepdim=True) + 1e-6) * self.scale


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(ROWS, FEATURES)]


def get_init_inputs() -> list[int]:
    return [FEATURES]
