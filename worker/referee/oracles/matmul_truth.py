"""The true product in float64, with its operands cut so that no float64 piece is larger than a block."""

from collections.abc import Iterator, Sequence
from math import ceil, prod

import torch

from worker.compare.blocks import BLOCK_ELEMENTS, Block, block_cuts, cuts


def truth_blocks(
    formula: str, inputs: Sequence[torch.Tensor], scalar: float | None = None, limit: int = BLOCK_ELEMENTS
) -> Iterator[Block]:
    operands, output_axes = _operands(formula, inputs), formula.partition("->")[2]
    lengths = axis_lengths(formula, [tensor.shape for tensor in inputs])
    summed = sorted(lengths.keys() - set(output_axes))
    outer_cuts = block_cuts([lengths[axis] for axis in output_axes], limit)

    steps = lengths | {axis: cut.stop for axis, cut in zip(output_axes, outer_cuts[0], strict=True)}
    for axis in summed:
        while steps[axis] > 1 and max(prod(steps[each] for each in axes) for axes, _ in operands) > limit:
            steps[axis] = ceil(steps[axis] / 2)
    inner_cuts = cuts([lengths[axis] for axis in summed], [steps[axis] for axis in summed])

    def term(slices: Sequence[slice]) -> torch.Tensor:
        cut = dict(zip([*output_axes, *summed], slices, strict=True))
        return torch.einsum(formula, *(each[tuple(map(cut.get, axes))].double() for axes, each in operands))

    for outer in outer_cuts:
        terms = (term(outer + inner) for inner in inner_cuts)
        truth = next(terms).contiguous()
        for further in terms:
            truth += further
        if scalar is not None:
            truth *= scalar
        yield Block(outer, truth.view(-1))


def axis_lengths(formula: str, shapes: Sequence[Sequence[int]]) -> dict[str, int]:
    pairs = zip(formula.partition("->")[0].split(","), shapes, strict=True)
    return {axis: length for axes, shape in pairs for axis, length in zip(axes, shape, strict=True)}


def _operands(formula: str, inputs: Sequence[torch.Tensor]) -> list[tuple[str, torch.Tensor]]:
    return list(zip(formula.partition("->")[0].split(","), inputs, strict=True))
