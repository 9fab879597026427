"""Grading on this machine."""

import logging
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from queue import SimpleQueue
from typing import TYPE_CHECKING

from app.batch.backlog import KeyedRequest
from app.batch.engine import GradingSetup
from app.batch.saved_failures import SavedFailures
from common.retries import internal_error
from common.settings import Settings
from kerneljudge.request import DeviceKind
from kerneljudge.result import RULES_VERSION, Result
from worker.build.toolchain import find_toolchain
from worker.hardware.devices import find_devices

if TYPE_CHECKING:  # A run that uses a server need not load the worker.
    from worker.grader import Grader

log = logging.getLogger(__name__)


def setup_here(device: DeviceKind | None) -> GradingSetup:
    first, toolchain = find_devices(device)[0], find_toolchain(Settings()).versions
    return GradingSetup(first.kind, (first.name,), RULES_VERSION, (toolchain,), first.arch)


class LocalBackend:
    """Starts the grader with the first request, so that a run with nothing left to grade costs nothing."""

    keeps_scores = False

    def __init__(
        self, stack: ExitStack, device: DeviceKind | None, failures: SavedFailures | None = None
    ) -> None:
        self._stack, self._device, self._failures = stack, device, failures
        self._grader: Grader | None = None
        self._finished: SimpleQueue[tuple[KeyedRequest, Future[Result]]] = SimpleQueue()
        self._in_flight = 0

    @property
    def has_room(self) -> bool:
        return self._grader is None or self._in_flight < self._grader.capacity

    @property
    def busy(self) -> bool:
        return self._in_flight > 0

    def add(self, keyed: KeyedRequest) -> None:
        if self._grader is None:
            from worker.grader import Grader

            self._grader = self._stack.enter_context(Grader(Settings(), self._device))
        self._in_flight += 1
        future = self._grader.submit(
            keyed.request, self._failures.folder(keyed.key) if self._failures else None
        )
        future.add_done_callback(lambda done: self._finished.put((keyed, done)))

    def flush(self) -> None:
        """Each request starts as it comes."""

    def collect(self, wait: bool) -> Iterator[tuple[str, Result]]:
        while wait or not self._finished.empty():
            keyed, future = self._finished.get()
            self._in_flight -= 1
            wait = False
            try:
                result = future.result()
            except Exception as error:
                log.exception("The grader failed")
                result = internal_error(keyed.request, error)
            yield keyed.key, result
