"""Runners that have started CUDA and wait for a submission."""

import contextlib

from kerneljudge.settings import Settings
from worker.execute.runner_process import RunnerProcess
from worker.hardware.devices import Device, free_bytes
from worker.sandbox import Launcher, SandboxFailed

_MOST = 4
_FREE_BYTES_FOR_EACH = 12 << 30
"""Each holds about half a GiB of the GPU, which a large problem needs more."""


class SpareRunners:
    """Nothing is timed while a process starts CUDA, so several start together and share that wait."""

    def __init__(self, settings: Settings, device: Device, launcher: Launcher, *, library_free: bool) -> None:
        self._settings = settings
        self._device = device
        self._launcher = launcher
        self._library_free = library_free
        self.waiting: list[RunnerProcess] = []
        self._start(1)

    def take(self) -> RunnerProcess:
        return self.waiting.pop(0) if self.waiting else self._new()

    def refill(self) -> None:
        if not self.waiting:
            room = free_bytes(self._device) // _FREE_BYTES_FOR_EACH if self._device.kind == "cuda" else 0
            self._start(max(1, min(room, _MOST)))

    def close(self) -> None:
        while self.waiting:
            self.waiting.pop().close()

    def _start(self, count: int) -> None:
        with contextlib.suppress(SandboxFailed, OSError):  # `take` meets the same fault, and reports it.
            for _ in range(count):
                self.waiting.append(self._new())

    def _new(self) -> RunnerProcess:
        return RunnerProcess(self._settings, self._device, self._launcher, library_free=self._library_free)
