"""Outputs are compared a block at a time, because whole ones reach 12 GiB in float64."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, prod

import torch

BLOCK_ELEMENTS = 1 << 24

Cut = tuple[slice, ...]


@dataclass(frozen=True)
class Block:
    where: Cut
    """One unbroken run of the flattened output. Blocks come in order."""
    truth: torch.Tensor
    """Flat, in float64. Its reader may overwrite it."""
    finite: bool = True
    """False if the output's truth may hold NaN or an infinity."""


def block_cuts(shape: Sequence[int], limit: int = BLOCK_ELEMENTS) -> list[Cut]:
    steps = list(shape)
    for axis in range(len(shape)):
        while steps[axis] > 1 and prod(steps) > limit:
            steps[axis] = ceil(steps[axis] / 2)
    return cuts(shape, steps)


def cuts(shape: Sequence[int], steps: Sequence[int]) -> list[Cut]:
    along_axes = (
        [slice(start, min(start + step, length)) for start in range(0, length, step)]
        for length, step in zip(shape, steps, strict=True)
    )
    return list(itertools.product(*along_axes))


def shape_of(where: Cut) -> list[int]:
    return [axis.stop - axis.start for axis in where]


def is_finite(tensor: torch.Tensor) -> bool:
    # aminmax passes NaN on, and needs no memory.
    return not tensor.is_floating_point() or bool(torch.stack(tensor.aminmax()).isfinite().all())


def block_of(tensor: torch.Tensor, where: Cut) -> torch.Tensor:
    """A flat float64 copy."""
    return tensor[where].to(torch.float64, copy=True, memory_format=torch.contiguous_format).reshape(-1)
