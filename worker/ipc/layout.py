"""Where things lie in the memory that the referee shares with a runner: the arena.

    | inputs of each slot | a copied output for each slot | heap |

A slot serves one call of a timed window. Offsets and lengths count float32 elements.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import ceil, prod

from kerneljudge.request import DeviceKind, Size
from problems import Matmul
from problems.matmul import FLOAT_BYTES

WINDOW_MS = 5.0
"""Calls share a window until it is this long, so that the 0.2 ms which a runner can gain is under 5%."""

_MIB = (1 << 20) // FLOAT_BYTES
_GIB = 1024 * _MIB
_ALIGNMENT = 1024
_MAX_SLOTS = {"cuda": 70, "cpu": 4}
# Roughly an H100. These only decide how many slots are worth their memory.
_FLOPS_PER_MS, _BYTES_PER_MS = 400e9, 3e9


def _round_up(length: int, unit: int) -> int:
    return ceil(length / unit) * unit


@dataclass(frozen=True)
class Layout:
    problem: Matmul
    size: Size
    device: DeviceKind

    @cached_property
    def output_shape(self) -> tuple[int, ...]:
        return self.problem.output_shape(self.size)

    @cached_property
    def output_length(self) -> int:
        return prod(self.output_shape)

    @cached_property
    def slot_length(self) -> int:
        return self._input_starts[-1]

    @cached_property
    def slots(self) -> int:
        problem, size = self.problem, self.size
        fastest_ms = max(problem.flops(size) / _FLOPS_PER_MS, problem.bytes_moved(size) / _BYTES_PER_MS)
        budget = 18 * _GIB if fastest_ms < 0.05 else 5 * _GIB
        # Inputs are held twice, here and privately, and an output has a place in the heap and one for a copy.
        affordable = budget // (2 * (self.slot_length + self._output_room))
        return max(1, min(ceil(WINDOW_MS / fastest_ms), affordable, _MAX_SLOTS[self.device]))

    @cached_property
    def heap_start(self) -> int:
        return _round_up(self.copy_start(self.slots), 2 * _MIB)

    @cached_property
    def length(self) -> int:
        if self.device == "cpu":
            return self.heap_start
        # Temporaries of the output's size land in the heap too.
        spares = min(3, _GIB // self._output_room)
        heap = (self.slots + spares) * _round_up(self.output_length, 2 * _MIB) + 128 * _MIB
        return self.heap_start + heap

    def inputs(self, slot: int) -> list[tuple[int, tuple[int, ...]]]:
        """The offset and shape of each operand."""
        starts = (slot * self.slot_length + start for start in self._input_starts)
        return list(zip(starts, self.problem.input_shapes(self.size), strict=False))

    def copy_start(self, slot: int) -> int:
        return self.slots * self.slot_length + slot * self._output_room

    @cached_property
    def _input_starts(self) -> list[int]:
        lengths = (_round_up(prod(shape), _ALIGNMENT) for shape in self.problem.input_shapes(self.size))
        return list(accumulate(lengths, initial=0))

    @cached_property
    def _output_room(self) -> int:
        return _round_up(self.output_length, _ALIGNMENT)
