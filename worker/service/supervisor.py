"""Keeps one machine's worker processes running."""

import contextlib
import logging
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

from common.settings import Settings
from store.database import UNAVAILABLE, Database
from store.queue.workers import declare_dead, heartbeat, registered_workers, retire
from store.tables import Worker
from worker.service.assignment import EXIT_CANNOT_WORK, Assignment

CLOSING_SECONDS = 10
"""What a worker gets to hand back its jobs and close its sandboxes."""
HEALTHY_SECONDS = 5
PAUSES = (0, 0, 1, 2, 4, 8, 15)
"""Before a restart, by how many times in a row the worker died soon after its start."""
_QUICK_DEATHS_REPORTED = 2

log = logging.getLogger(__name__)


class _Child:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.quick_deaths = 0
        self.restart_at: float | None = None
        self.stand_in: Worker | None = None
        """Registered in its place while it cannot start, to say so."""
        self.start()

    @property
    def trouble(self) -> str | None:
        status = self.process.poll()
        if status == EXIT_CANNOT_WORK:
            return "It cannot isolate submissions on its machine; see its log."
        settled = status is None and time.monotonic() - self.started > HEALTHY_SECONDS
        if self.quick_deaths >= _QUICK_DEATHS_REPORTED and not settled:
            return "It keeps ending as it starts; see its log."
        return None

    def start(self) -> None:
        self.id = f"{socket.gethostname()}-{self.assignment.name}-{secrets.token_hex(3)}"
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "worker.service.process",
                self.id,
                self.assignment.model_dump_json(),
            ],
            stdin=subprocess.PIPE,
            bufsize=0,  # A buffered pipe cannot be closed from a signal handler.
            # A terminal's Ctrl-C goes to the supervisor alone, which stops the workers in good order.
            start_new_session=True,
        )

    def stop_now(self) -> None:
        """The worker hands back its jobs and ends when this pipe closes."""
        assert self.process.stdin
        self.process.stdin.close()


class Supervisor:
    def __init__(self, settings: Settings, assignments: Sequence[Assignment]) -> None:
        self._settings = settings
        self._database = Database(settings)
        self._children = [_Child(assignment) for assignment in assignments]
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="supervisor", daemon=True)

    def wait_until_started(self) -> bool:
        """Returns once every worker has registered, or False as soon as one has failed to."""
        while all(child.process.poll() is None for child in self._children):
            with contextlib.suppress(*UNAVAILABLE), self._database.session() as session:
                if {child.id for child in self._children} <= {one.id for one in registered_workers(session)}:
                    self._watcher.start()
                    return True
            time.sleep(0.05)
        return False

    @property
    def can_work(self) -> bool:
        return any(child.process.returncode != EXIT_CANNOT_WORK for child in self._children)

    def stop(self, *, finish_jobs: bool) -> None:
        """Returns when no worker is left."""
        self._stopping.set()
        if self._watcher.is_alive():
            self._watcher.join()
        if finish_jobs:
            for child in self._children:
                child.process.terminate()
            self._wait(self._settings.stop_seconds)
        self.hurry()
        self._wait(CLOSING_SECONDS)
        for child in self._children:
            child.process.kill()
            child.process.wait()
        self._database.close()

    def hurry(self) -> None:
        """Makes the workers hand back their jobs and end. A signal handler may call it."""
        for child in self._children:
            child.stop_now()

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for child in self._children:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.process.wait(max(0, deadline - time.monotonic()))

    def _watch(self) -> None:
        report_at = 0.0
        while not self._stopping.wait(0.1):
            if time.monotonic() >= report_at:
                report_at = time.monotonic() + min(1, self._settings.lease_seconds / 5)
                with contextlib.suppress(*UNAVAILABLE):
                    self._report_troubles()
            for child in self._children:
                if child.process.poll() in (None, EXIT_CANNOT_WORK):
                    continue
                if child.restart_at is None:
                    self._schedule_restart(child)
                elif time.monotonic() >= child.restart_at:
                    child.restart_at = None
                    try:
                        child.start()
                    except OSError as error:
                        log.error("The %s worker could not be started: %s", child.assignment.name, error)

    def _report_troubles(self) -> None:
        for child in self._children:
            if trouble := child.trouble:
                child.stand_in = child.stand_in or child.assignment.worker(f"{child.id}0")
                child.stand_in.trouble = trouble
                with self._database.transaction() as session:
                    heartbeat(session, child.stand_in, [], self._settings.lease_seconds)
            elif child.stand_in:
                with self._database.transaction() as session:
                    retire(session, child.stand_in.id)
                child.stand_in = None

    def _schedule_restart(self, child: _Child) -> None:
        child.stop_now()
        quick = time.monotonic() - child.started < HEALTHY_SECONDS
        child.quick_deaths = min(child.quick_deaths + 1, len(PAUSES) - 1) if quick else 0
        pause = PAUSES[child.quick_deaths]
        child.restart_at = time.monotonic() + pause
        log.warning(
            "The %s worker ended with status %s; it starts again in %s s.",
            child.assignment.name,
            child.process.returncode,
            pause,
        )
        with contextlib.suppress(*UNAVAILABLE), self._database.transaction() as session:
            declare_dead(session, child.id)
