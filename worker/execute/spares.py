"""Sandboxes that start CUDA before they are needed, which takes 0.15 s. They hold no user's text yet."""

import contextlib
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from worker.sandbox import Sandbox, SandboxFailed


class Process(Protocol):
    sandbox: Sandbox

    def started(self, seconds: float) -> bool:
        """Waits until it has, for at most that long."""

    def close(self) -> None: ...


START_SECONDS = 300.0
P = TypeVar("P", bound=Process)


class Spare(Generic[P]):
    def __init__(self, new: Callable[[], P]) -> None:
        self._new = new
        self.waiting: P | None = None

    def take(self) -> P:
        process, self.waiting = self.waiting, None
        return process or self._new()

    def start(self) -> None:
        with contextlib.suppress(SandboxFailed, OSError):  # `take` meets the same fault, and reports it.
            self.waiting = self.waiting or self._new()

    def settle(self, seconds: float) -> None:
        """Nothing may be timed while a process starts CUDA. One that fails or is late is ended."""
        if self.waiting and not self.waiting.started(seconds):
            self.close()

    def close(self) -> None:
        process, self.waiting = self.waiting, None
        if process:
            process.close()
