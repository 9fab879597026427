"""Stops a sandbox while a referee asks for quiet."""

import contextlib
import math
import os
import signal
import time
from pathlib import Path

from worker.ipc.quiet import Quiet

_FOLLOW_SECONDS = 0.01
_MOST_SECONDS = 10.0
"""For one sandbox in all, so that GPUs which are always timing cannot starve it."""


class Pauses:
    def __init__(self, group: int, quiet_file: Path | None) -> None:
        self._group = group
        self._quiet = Quiet(quiet_file) if quiet_file else None
        self._paused_at: float | None = None
        self.seconds = 0.0

    def follow(self) -> float:
        """Stops or continues the sandbox, and returns how soon to be called again."""
        if self._quiet is None:
            return math.inf
        now = time.monotonic()
        self.seconds += now - (self._paused_at or now)
        self._paused_at = now if self.seconds < _MOST_SECONDS and self._quiet.is_asked() else None
        # Continued whoever stopped it, since only our own pauses are taken off its time.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._group, signal.SIGSTOP if self._paused_at else signal.SIGCONT)
        return _FOLLOW_SECONDS
