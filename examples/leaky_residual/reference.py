"""A residual connection and leaky ReLU. It has no weights."""

import torch
import torch.nn as nn

SHAPE = (512, 1024)


class Model(nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()
        self.slope = slope

    def forward(self, x: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
        return nn.functional.leaky_relu(x + residual, self.slope)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(SHAPE), torch.rand(SHAPE)]


def get_init_inputs() -> list[float]:
    return [0.1]
