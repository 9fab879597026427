"""A worker's slots: each holds one leased job, and takes the next the moment it is free."""

import contextlib
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol

from common.retries import OutOfService, attempt, full_folder, internal_error
from common.settings import Settings
from kerneljudge.result import Result
from store.database import UNAVAILABLE, Database
from store.queue import jobs, workers
from store.queue.broker import BUILD_QUEUE, Waker
from store.queue.jobs import Lease
from store.tables import Worker

CHECK_SECONDS = 30.0
"""After a device that is out of service has failed a check, until the next."""

log = logging.getLogger(__name__)


class Handler(Protocol):
    def handle(self, lease: Lease) -> Result | bytes:
        """A result, or a bundle for the other stage."""

    def check(self) -> None:
        """Raises OutOfService if its device still fails."""

    def close(self) -> None: ...


class Slots:
    def __init__(
        self, settings: Settings, database: Database, waker: Waker, worker: Worker, handler: Handler
    ) -> None:
        self._settings = settings
        self._database = database
        self._waker = waker
        self._worker = worker
        self._handler = handler
        self._threads = ThreadPoolExecutor(worker.slots, "slot")
        self._held: dict[str, Lease] = {}
        self._last: Lease | None = None
        self._changed = threading.Condition()
        self._stopping = False
        self._abandoned = False
        self._capacity = worker.slots
        self._check_at = 0.0
        self._suspects: set[str] = set()
        """The submissions beside which the device has failed."""

    def fill(self) -> None:
        """Leases jobs until the slots are full or none is left."""
        with self._changed:
            while (
                not self._stopping and len(self._held) < self._worker.slots and (lease := self._lease_next())
            ):
                self._held[lease.token] = self._last = lease
                self._threads.submit(self._work, lease)

    def return_to_service(self) -> None:
        """Checks a device that is out of service, and takes jobs again if it is sound."""
        if self.in_service or not self.idle or self._stopping or time.monotonic() < self._check_at:
            return
        try:
            self._handler.check()
        except Exception as error:
            self._check_at = time.monotonic() + CHECK_SECONDS
            if not self._stopping:
                log.warning("still out of service: %s", error)
            return
        log.info("back in service")
        self._set_slots(self._capacity)
        self.fill()

    def wait_for_room(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._stopping and len(self._held) < self._worker.slots)

    @property
    def idle(self) -> bool:
        return not self._held

    @property
    def in_service(self) -> bool:
        return self._worker.slots > 0

    def renew(self) -> None:
        with self._database.transaction() as session:
            workers.heartbeat(session, self._worker, list(self._held), self._settings.lease_seconds)

    def stop_leasing(self) -> None:
        with self._changed:
            self._stopping = True

    def retire(self) -> None:
        """Hands back what is unfinished, and leaves the list of workers."""
        self.stop_leasing()
        self._abandoned = True
        with self._database.transaction() as session:
            for lease in list(self._held.values()):
                if job := jobs.held_job(session, lease):
                    jobs.hand_back(session, job)
                    log.info("handed back", extra={"submission": lease.submission_id})
            workers.retire(session, self._worker.id)

    def _set_slots(self, slots: int) -> None:
        with self._changed:
            self._worker.slots = slots
            self._changed.notify_all()
        with contextlib.suppress(*UNAVAILABLE):  # Then the next heartbeat tells.
            self.renew()

    def _lease_next(self) -> Lease | None:
        if full_folder(self._settings):
            return None
        # A job that kills its worker takes its neighbours with it. Retrying one at a time spares them.
        retries = not any(lease.attempts for lease in self._held.values())
        try:
            with self._database.transaction() as session:
                return jobs.lease_next(
                    session, self._worker, self._settings.lease_seconds, retries=retries, last=self._last
                )
        except UNAVAILABLE:
            return None  # The next sweep tries again, and the heartbeat reports the outage.

    def _work(self, lease: Lease) -> None:
        started = time.monotonic()
        try:
            outcome = self._outcome_of(lease)
            seconds = time.monotonic() - started
            # Finished work waits in memory for as long as the database is away.
            while not self._abandoned:
                try:
                    return self._settle(lease, outcome, seconds)
                except UNAVAILABLE:
                    time.sleep(0.5)
        except Exception:
            log.exception(
                "could not be stored; its lease will lapse", extra={"submission": lease.submission_id}
            )
        finally:
            with self._changed:
                del self._held[lease.token]
                try:
                    self.fill()
                finally:
                    self._changed.notify_all()

    def _outcome_of(self, lease: Lease) -> Result | bytes | None:
        """None hands the job back without counting the try."""
        stage = partial(self._handler.handle, lease)
        try:
            return attempt(
                stage, lease.request, self._settings, lambda: self._stopping, submission=lease.submission_id
            )
        except OutOfService as fault:
            if self._stopping:
                return None
            log.error("out of service: %s", fault, extra={"submission": lease.submission_id})
            self._set_slots(0)
            # Or a job that breaks the device each time would do so for ever.
            if lease.submission_id in self._suspects:
                return internal_error(lease.request, "its device failed again beside this submission.")
            self._suspects.add(lease.submission_id)
            return None

    def _settle(self, lease: Lease, outcome: Result | bytes | None, seconds: float) -> None:
        fields = {"submission": lease.submission_id, "stage": lease.stage, "seconds": round(seconds, 3)}
        with self._database.transaction() as session:
            job = jobs.held_job(session, lease)
            if job is None:
                event = "dropped: it was cancelled or given to another worker"
            elif outcome is None:
                jobs.hand_back(session, job)
                event = "handed back"
            elif isinstance(outcome, bytes):
                jobs.charge(job, seconds)
                jobs.pass_on(session, job, outcome)
                event = "built" if lease.stage == "build" else "needs another build"
            else:
                jobs.charge(job, seconds)
                stored = jobs.finish(session, job, outcome, self._settings.max_attempts)
                event = "done" if stored else f"will be tried again: {outcome.message[:300]!r}"
                fields["verdict"] = outcome.verdict
        if isinstance(outcome, bytes):
            self._waker.wake(lease.target.queue if lease.stage == "build" else BUILD_QUEUE)
        log.info(event, extra=fields)
