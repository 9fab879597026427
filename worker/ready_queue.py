"""The order in which `grade` runs what is built."""

import threading
from typing import Generic, TypeVar

from common.same_problem import ProblemQueue, Streak

T = TypeVar("T")


class ReadyQueue(Generic[T]):
    """A ProblemQueue that devices' threads wait on."""

    def __init__(self) -> None:
        self._waiting: ProblemQueue[T] = ProblemQueue()
        self._changed = threading.Condition()
        self._closed = False

    def put(self, problem: str, item: T) -> None:
        with self._changed:
            self._waiting.put(problem, item)
            self._changed.notify()

    def take(self, streak: Streak) -> T | None:
        """None once it is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            return None if self._closed else self._waiting.take(streak)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
