"""Whether another process had the GPU, or a core that a window needed."""

import os
import statistics
from time import perf_counter

import torch

from worker.linux import core_waits_ms, threads_of

_BUSY_PROBE_MS = 0.3
_HARMLESS = {"cuda": (1.0, 0.02), "cpu": (0.5, 0.1)}
"""A wait for a core in ms, and as a share of the window. Beyond both, another process had the core."""


class Disturbance:
    def __init__(self, device: torch.device, runner_pid: int | None) -> None:
        self._probe = torch.zeros(1, device=device)
        self._runner_pid = runner_pid
        self._on_gpu = device.type == "cuda"

    def begin(self) -> None:
        self._was_busy = self._gpu_is_busy()
        self._before = self._waits()

    def end(self, elapsed_ms: float) -> bool:
        least_ms, share = _HARMLESS[self._probe.device.type]
        harmless_ms = max(least_ms, share * elapsed_ms)
        waited = {tid for tid, ms in self._waits().items() if ms - self._before.get(tid, 0) > harmless_ms}
        return (
            os.getpid() in waited or self._runner_was_held_up(waited) or self._was_busy or self._gpu_is_busy()
        )

    def _runner_was_held_up(self, waited: set[int]) -> bool:
        if self._runner_pid is None or (self._on_gpu and self._runner_pid not in waited):
            return False  # CUDA's own threads are not in a window's way.
        try:
            # More threads than cores wait for each other, which is the script's own doing.
            return 0 < len(waited) <= len(os.sched_getaffinity(self._runner_pid))
        except ProcessLookupError:
            return False

    def _waits(self) -> dict[int, float]:
        return core_waits_ms([os.getpid(), *threads_of(self._runner_pid)] if self._runner_pid else [])

    def _gpu_is_busy(self) -> bool:
        """A tiny kernel returns in microseconds, unless it has to wait out another process's time slice."""
        times = []
        for _ in range(5 if self._on_gpu else 0):
            began = perf_counter()
            self._probe.zero_()
            torch.cuda.synchronize()
            times.append((perf_counter() - began) * 1000)
        return bool(times) and statistics.median(times) > _BUSY_PROBE_MS
