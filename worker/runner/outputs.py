"""Brings each output into the arena, without a copy where it already lies there."""

import math
import statistics
import time

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from problems.matmul import FLOAT_BYTES
from worker.ipc.arena import Arena
from worker.ipc.layout import Layout


class NotAnOutput(Exception):
    """forward returned something of the wrong type, shape, dtype or device."""


class BufferReused(Exception):
    """A call overwrote an earlier output of its window. From now on outputs are copied."""


class Outputs:
    def __init__(self, arena: Arena, layout: Layout) -> None:
        self._arena = arena
        self._layout = layout
        self._whole = arena.tensor(0, [layout.length])
        self._base = self._whole.data_ptr()
        self._copies = [
            arena.tensor(layout.copy_start(slot), layout.output_shape) for slot in range(layout.slots)
        ]
        self._held: dict[int, torch.Tensor] = {}
        self._always_copy = False
        self._copy_seconds: list[float] = []

    def take(self, output: object, slot: int) -> list[int]:
        """Returns where the referee finds it: its offset, then its strides."""
        output = self._validated(output)
        if type(output) is torch.Tensor and not self._always_copy and not output.is_neg():
            start = (output.data_ptr() - self._base) // FLOAT_BYTES
            if self._layout.heap_start <= start < self._layout.length:
                if start in self._held:
                    self._always_copy = True
                    raise BufferReused
                self._held[start] = output
                return [start, *output.stride()]
        # Waiting on both sides orders the copy against any streams of the submission's own.
        self._arena.synchronize()
        began = time.perf_counter()
        self._copies[slot].copy_(output)
        self._arena.synchronize()
        self._copy_seconds.append(time.perf_counter() - began)
        return [self._layout.copy_start(slot), *self._copies[slot].stride()]

    def release(self) -> None:
        """Free the last window's outputs and fill them with NaN, so that an element never written shows."""
        watched = {start: StorageWeakRef(output.untyped_storage()) for start, output in self._whole_outputs()}
        self._held.clear()
        self._copy_seconds.clear()
        for start, storage in watched.items():
            # One that the submission still holds is its own to reuse.
            if storage.expired():
                self._whole[start : start + self._layout.output_length].fill_(math.nan)

    def copy_ms(self) -> float | None:
        return statistics.median(self._copy_seconds) * 1000 if self._copy_seconds else None

    def _whole_outputs(self) -> list[tuple[int, torch.Tensor]]:
        needed = self._layout.output_length
        return [
            (start, output)
            for start, output in self._held.items()
            if output.untyped_storage().nbytes() // FLOAT_BYTES - int(output.storage_offset()) >= needed
        ]

    def _validated(self, output: object) -> torch.Tensor:
        if not isinstance(output, torch.Tensor):
            raise NotAnOutput(f"forward returned {type(output).__name__}, not a tensor.")
        if output.shape != self._layout.output_shape:
            raise NotAnOutput(f"The output has shape {tuple(output.shape)}, not {self._layout.output_shape}.")
        if output.dtype != torch.float32:
            raise NotAnOutput(f"The output is {output.dtype}, not torch.float32.")
        if output.device != self._whole.device:
            raise NotAnOutput(
                f"The output is on {output.device}, not on {self._whole.device} like the inputs."
            )
        return output
