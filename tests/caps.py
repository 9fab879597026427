"""Caps on what this process may take, so that unbounded work fails a test and spares the machine."""

import contextlib
import resource
import signal

import psutil
import pytest


@contextlib.contextmanager
def capped(mebibytes, cpu_seconds=30):
    """Beyond what it has now. Past the first cap, an allocation raises MemoryError."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    handler = signal.signal(
        signal.SIGVTALRM, lambda *_: pytest.fail(f"It took over {cpu_seconds} CPU seconds.")
    )
    signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
    resource.setrlimit(
        resource.RLIMIT_DATA, (psutil.Process().memory_info().data + (mebibytes << 20), before[1])
    )
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
