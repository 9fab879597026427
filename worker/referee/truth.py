"""The true output in float64, a block at a time, because whole ones reach 12 GiB."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, prod

import torch

from problems import Matmul

BLOCK_ELEMENTS = 1 << 24


@dataclass(frozen=True)
class Block:
    where: tuple[slice, ...]
    start: int
    """Of its first element in the flattened output, in which a block is one unbroken run."""
    truth: torch.Tensor


def truth_blocks(
    problem: Matmul, inputs: Sequence[torch.Tensor], limit: int = BLOCK_ELEMENTS
) -> Iterator[Block]:
    operands = [(operand.axes, tensor) for operand, tensor in zip(problem.operands, inputs, strict=True)]
    lengths = {
        axis: length for axes, tensor in operands for axis, length in zip(axes, tensor.shape, strict=True)
    }
    steps = _steps(problem, lengths, limit)
    formula = f"{','.join(axes for axes, _ in operands)}->{problem.output_axes}"

    def cuts(axes: Sequence[str]) -> Iterator[dict[str, slice]]:
        for starts in itertools.product(*(range(0, lengths[axis], steps[axis]) for axis in axes)):
            yield {axis: slice(start, start + steps[axis]) for axis, start in zip(axes, starts, strict=True)}

    def term(cut: dict[str, slice]) -> torch.Tensor:
        return torch.einsum(
            formula, *(tensor[tuple(map(cut.get, axes))].double() for axes, tensor in operands)
        )

    start = 0
    for outer in cuts(problem.output_axes):
        terms = (term(outer | inner) for inner in cuts(problem.summed_axes))
        truth = next(terms).contiguous()
        for further in terms:
            truth += further
        if problem.scalar is not None:
            truth *= problem.scalar
        yield Block(tuple(outer.values()), start, truth.view(-1))
        start += truth.numel()


def _steps(problem: Matmul, lengths: dict[str, int], limit: int) -> dict[str, int]:
    steps = dict(lengths)

    def largest(spans: Sequence[str]) -> int:
        return max(prod(steps[axis] for axis in axes) for axes in spans)

    for axes, spans in (
        (problem.output_axes, [problem.output_axes]),
        (problem.summed_axes, [operand.axes for operand in problem.operands]),
    ):
        for axis in axes:
            while steps[axis] > 1 and largest(spans) > limit:
                steps[axis] = ceil(steps[axis] / 2)
    return steps
