"""An oracle hands its truth over a few blocks at a time, since each turn makes the GPU switch twice."""

from collections.abc import Sequence
from itertools import accumulate
from math import prod

from problems.signature import Signature
from worker.referee.blocks import BLOCK_ELEMENTS, Cut, block_cuts

Transfer = list[tuple[Cut, slice]]
"""Where each of its blocks lies in the output, and in the memory that is shared."""


def transfers_of(shape: Sequence[int], blocks_each: int, limit: int = BLOCK_ELEMENTS) -> list[Transfer]:
    cuts = block_cuts(shape, limit)
    return [_transfer(cuts[first : first + blocks_each]) for first in range(0, len(cuts), blocks_each)]


def transfer_bytes(signature: Signature, blocks_each: int) -> int:
    """Room for the largest transfer of any output."""
    return 8 * min(blocks_each * BLOCK_ELEMENTS, max(spec.elements for spec in signature.outputs))


def _transfer(cuts: list[Cut]) -> Transfer:
    edges = list(accumulate((prod(axis.stop - axis.start for axis in cut) for cut in cuts), initial=0))
    return list(zip(cuts, map(slice, edges, edges[1:]), strict=True))
