"""The order in which `grade` runs what is built."""

import threading
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")

_MOST_IN_A_ROW = 64


class ReadyQueue(Generic[T]):
    """First in, first out, except that a device stays with its problem: a change costs seconds."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Hashable, T]] = []
        self._changed = threading.Condition()
        self._overtaken = 0
        self._closed = False

    def put(self, problem: Hashable, item: T) -> None:
        with self._changed:
            self._waiting.append((problem, item))
            self._changed.notify()

    def take(self, last_problem: Hashable) -> tuple[Hashable, T] | None:
        """None once it is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if self._closed:
                return None
            same = (at for at, (problem, _) in enumerate(self._waiting) if problem == last_problem)
            index = next(same, 0) if self._overtaken < _MOST_IN_A_ROW else 0
            self._overtaken = self._overtaken + 1 if index else 0
            return self._waiting.pop(index)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
