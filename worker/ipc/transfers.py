"""An oracle hands its truth over a few blocks at a time, since each turn makes the GPU switch twice."""

from collections.abc import Sequence
from itertools import accumulate
from math import prod

import torch

from problems.signature import Signature
from worker.compare.blocks import BLOCK_ELEMENTS, Block, Cut, block_cuts, shape_of
from worker.ipc.arena import open_arena
from worker.ipc.description import Description

Transfer = list[tuple[Cut, slice]]
"""Where each of its blocks lies in the output, and in the memory that is shared."""


class OracleMemory:
    """What a reference's oracle and the referee share: the inputs, and behind them one transfer."""

    def __init__(self, description: Description, descriptor: int | None = None) -> None:
        layout, blocks = description.layout, description.blocks_per_transfer
        room = transfer_bytes(layout.signature, blocks)
        self.arena = open_arena(layout.device, layout.input_bytes + room, descriptor)
        self._truth = self.arena.bytes(layout.input_bytes, room).view(torch.float64)
        self._transfers = [transfers_of(spec.shape, blocks) for spec in layout.signature.outputs]

    def transfer_count(self, output: int) -> int:
        return len(self._transfers[output])

    def blocks(self, output: int, transfer: int, *, finite: bool = True) -> list[Block]:
        """Views of the shared memory, which the next transfer overwrites."""
        return [
            Block(where, self._truth[shared], finite) for where, shared in self._transfers[output][transfer]
        ]


def transfers_of(shape: Sequence[int], blocks_each: int, limit: int = BLOCK_ELEMENTS) -> list[Transfer]:
    cuts = block_cuts(shape, limit)
    return [_transfer(cuts[first : first + blocks_each]) for first in range(0, len(cuts), blocks_each)]


def transfer_bytes(signature: Signature, blocks_each: int) -> int:
    """Room for the largest transfer of any output."""
    return 8 * min(blocks_each * BLOCK_ELEMENTS, max(spec.elements for spec in signature.outputs))


def _transfer(cuts: list[Cut]) -> Transfer:
    edges = list(accumulate((prod(shape_of(cut)) for cut in cuts), initial=0))
    return list(zip(cuts, map(slice, edges, edges[1:]), strict=True))
