"""The time that counts against a sandbox's limit: none that the host kept from it."""

import contextlib
import os
import time
from pathlib import Path

from worker.sandbox.usage import members

_LONGEST_STEP_SECONDS = 0.5
"""The warden looks far more often. After a longer gap, it was paused along with its sandbox."""


class ChargedTime:
    def __init__(self, group: int) -> None:
        self._group = group
        self._looked_at = time.monotonic()
        self._threads: dict[str, tuple[float, float]] = {}
        self._seconds = self._busy_seconds = self._paused_seconds = 0.0

    def read(self, paused_seconds: float) -> float:
        """The seconds so far, less those spent waiting for a core, and those for which we paused it."""
        now, earlier = time.monotonic(), self._threads
        step = min(now - self._looked_at, _LONGEST_STEP_SECONDS)
        paused, self._paused_seconds = paused_seconds - self._paused_seconds, paused_seconds
        self._looked_at, self._threads = now, _ran_and_waited(self._group)
        ran = waited = 0.0
        for thread, (its_ran, its_waited) in self._threads.items():
            ran_before, waited_before = earlier.get(thread, (0.0, 0.0))
            ran += max(0.0, its_ran - ran_before)
            waited = max(waited, its_waited - waited_before)
        # Threads also wait for each other, so the time in which any of them ran always counts.
        self._busy_seconds += min(step, ran)
        self._seconds = max(self._seconds + step - waited - paused, self._busy_seconds)
        return self._seconds


def _ran_and_waited(group: int) -> dict[str, tuple[float, float]]:
    """Seconds, by thread. Empty where the kernel does not count them."""
    threads = {}
    for pid in members(group):
        with contextlib.suppress(OSError, ValueError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                ran, waited, _ = Path(f"/proc/{pid}/task/{thread}/schedstat").read_bytes().split()
                threads[thread] = (int(ran) / 1e9, int(waited) / 1e9)
    return threads
