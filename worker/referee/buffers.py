"""The memory of one problem: the arena that a runner sees, and the referee's private copy of the inputs."""

import math
from collections.abc import Iterator

import torch

from kerneljudge.result import Trial
from worker.ipc.arena import open_arena
from worker.ipc.layout import Layout
from worker.referee import inputs
from worker.referee.truth import Block, truth_blocks

_SAMPLE_ELEMENTS = 2048
_COMPARED_AT_ONCE = 1 << 26

Place = list[int]
"""An output's offset in the arena, then its strides."""


class TrialBuffers:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.device = torch.device(layout.device)
        self._private = torch.empty(layout.slots * layout.slot_length, device=self.device)
        l2_bytes = torch.cuda.get_device_properties(0).L2_cache_size if layout.device == "cuda" else 0
        self._evictor = torch.zeros(2 * l2_bytes // self._private.element_size(), device=self.device)
        self.arena = open_arena(layout)
        self._shared = self.arena.tensor(0, [layout.length])
        self.draw_sample()

    def wipe(self) -> None:
        """Nothing of the last submission stays, and an output that is never written reads as NaN."""
        self._shared[: self.layout.heap_start].zero_()
        self._shared[self.layout.heap_start :].fill_(math.nan)

    def generate_inputs(self, trial: Trial, calls: int) -> None:
        """Make fresh inputs, in private."""
        inputs.fill(self._private[: calls * self.layout.slot_length], trial)
        for slot in range(calls):
            for operand, tensor in zip(self.layout.problem.operands, self._inputs(slot), strict=True):
                inputs.impose(operand.structure, tensor)

    def publish_inputs(self, calls: int) -> None:
        """Hand the inputs over, and push them out of the L2 cache."""
        length = calls * self.layout.slot_length
        # A kernel and not a copy: the copy engine could run beside a runner that starts early.
        torch.mul(self._private[:length], 1.0, out=self._shared[:length])
        self._evictor.sum()
        self.arena.synchronize()

    def inputs_intact(self, calls: int) -> bool:
        for slot in range(calls):
            for start, shape in self.layout.inputs(slot):
                ours, theirs = (
                    memory[start : start + math.prod(shape)].split(_COMPARED_AT_ONCE)
                    for memory in (self._private, self._shared)
                )
                if not all(map(torch.equal, ours, theirs)):
                    return False
        return True

    def draw_sample(self) -> None:
        generator = inputs.secret_generator(torch.device("cpu"))
        positions = torch.randint(self.layout.output_length, [_SAMPLE_ELEMENTS], generator=generator)
        indices = torch.unravel_index(positions, self.layout.output_shape)
        self.sample_positions = positions.to(self.device)
        self._sample_terms = torch.stack([torch.ones_like(positions), *indices]).double().to(self.device)

    def sample_addresses(self, places: list[Place]) -> torch.Tensor:
        # Exact: addresses are far below 2**53.
        return (torch.tensor(places, dtype=torch.float64, device=self.device) @ self._sample_terms).long()

    def read(self, addresses: torch.Tensor) -> torch.Tensor:
        values = self._shared.take(addresses)
        self.arena.synchronize()
        return values

    def holds(self, place: Place) -> bool:
        shape = self.layout.output_shape
        if len(place) != 1 + len(shape) or not all(0 <= number < self.layout.length for number in place):
            return False
        reach = sum((length - 1) * stride for length, stride in zip(shape, place[1:], strict=True))
        return place[0] + reach < self.layout.length

    def output(self, place: Place) -> torch.Tensor:
        return self._shared.as_strided(self.layout.output_shape, place[1:], place[0])

    def truth(self, slot: int) -> Iterator[Block]:
        return truth_blocks(self.layout.problem, self._inputs(slot))

    def _inputs(self, slot: int) -> list[torch.Tensor]:
        return [
            self._private[at : at + math.prod(shape)].view(shape) for at, shape in self.layout.inputs(slot)
        ]
