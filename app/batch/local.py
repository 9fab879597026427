"""Grading on this machine."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Protocol

from app.batch.engine import Job
from kerneljudge.request import GradeRequest
from kerneljudge.result import Result


class Grader(Protocol):
    @property
    def capacity(self) -> int: ...

    def submit(self, request: GradeRequest) -> Future[Result]: ...


class LocalBackend:
    """Starts the grader with the first job, so that a run with nothing left to grade costs nothing."""

    def __init__(self, start: Callable[[], Grader]) -> None:
        self._start = start
        self._grader: Grader | None = None
        self._finished: SimpleQueue[tuple[str, Future[Result]]] = SimpleQueue()
        self._in_flight = 0

    @property
    def has_room(self) -> bool:
        return self._grader is None or self._in_flight < self._grader.capacity

    def add(self, job: Job) -> None:
        self._grader = self._grader or self._start()
        self._in_flight += 1
        self._grader.submit(job.request).add_done_callback(lambda done: self._finished.put((job.key, done)))

    def collect(self, wait: bool) -> Iterator[tuple[str, Result]]:
        while wait or not self._finished.empty():
            key, future = self._finished.get()
            self._in_flight -= 1
            wait = False
            yield key, future.result()
