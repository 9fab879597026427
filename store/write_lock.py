"""Queues SQLite's writers in the kernel. Its own way, sleeping and retrying, can starve one."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sqlalchemy import exc

from common.files import locked


class WriteLock:
    """A process's threads take turns first, so that only one of them waits for the file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._turn = threading.Lock()
        self._overdue: Future[ExitStack] | None = None
        """A wait that was given up. Until it ends, the same holder is in the way, and nobody else waits."""

    @contextmanager
    def held(self, seconds: float | None) -> Iterator[None]:
        """Raises SQLAlchemy's TimeoutError if the holder keeps it for `seconds`."""
        if not self._turn.acquire(timeout=-1 if seconds is None else seconds):
            raise self._stuck()
        with ExitStack() as stack:
            stack.callback(self._turn.release)
            try:
                stack.enter_context(locked(self._path, wait=False))
            except BlockingIOError:
                stack.enter_context(self._wait(seconds))
            yield

    def raise_if_stuck(self) -> None:
        if self._overdue and not self._overdue.done():
            raise self._stuck()

    def _wait(self, seconds: float | None) -> ExitStack:
        self.raise_if_stuck()
        granted: Future[ExitStack] = Future()
        # flock has no time limit, so a thread of its own waits in it.
        threading.Thread(target=self._take, args=[granted], daemon=True).start()
        try:
            return granted.result(seconds)
        except BaseException as error:
            granted.add_done_callback(lambda late: None if late.exception() else late.result().close())
            if not isinstance(error, TimeoutError):
                raise
            self._overdue = granted
            raise self._stuck() from None

    def _take(self, granted: Future[ExitStack]) -> None:
        try:
            (stack := ExitStack()).enter_context(locked(self._path))
        except OSError as error:
            granted.set_exception(error)
        else:
            granted.set_result(stack)

    def _stuck(self) -> exc.TimeoutError:
        return exc.TimeoutError(f"A process holds {self._path} and does not let go. Is it stopped?")
