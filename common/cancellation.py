"""Stopping a build or a run from another thread, because nobody wants its result any more."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Cancelled(BaseException):
    """Not an Exception, so that nothing takes it for a fault to retry, blame or cache."""


class Cancellation:
    def __init__(self) -> None:
        self.requested = False
        self._stops: list[Callable[[], None]] = []
        self._lock = threading.Lock()

    def run(self, work: Callable[[], T]) -> T | None:
        """None if `cancel` cut the work short."""
        token = _current.set(self)
        try:
            raise_if_cancelled()
            return work()
        except Cancelled:
            return None
        finally:
            _current.reset(token)

    def cancel(self) -> None:
        with self._lock:
            self.requested = True
            for stop in self._stops:
                stop()


_current: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


@contextmanager
def on_cancel(stop: Callable[[], None]) -> Iterator[None]:
    """For a block that waits: `stop` ends the wait if this thread's work is cancelled, and must not block."""
    own = _current.get() or Cancellation()
    with own._lock:
        own._stops.append(stop)
        if own.requested:
            stop()
    try:
        yield
    finally:
        with own._lock:
            own._stops.remove(stop)


def raise_if_cancelled() -> None:
    if (own := _current.get()) and own.requested:
        raise Cancelled
