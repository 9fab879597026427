"""What every calibration would otherwise wait for: CUDA loads each kernel and library at its first use."""

import contextlib

import torch

from worker.compare.blocks import are_equal, is_finite
from worker.oracle.honest import truncated
from worker.oracle.noise import FP32_NOISE, noisy


def warm_up(device: str) -> None:
    """Before the reference is known."""
    with contextlib.suppress(RuntimeError):  # A submission may hold the memory.
        drawn = torch.rand(64, 64, device=device)
        drawn.normal_().add_(1).fill_(1)
        are_equal(noisy(FP32_NOISE, drawn), truncated(drawn))
        for each in (drawn, drawn.double()):
            is_finite(torch.addmm(each, each, each.T.clone()) * 2)
        drawn.take(torch.zeros(4, dtype=torch.int64).to(device))
