"""A worker's slots: each holds one leased job, and takes the next the moment it is free."""

import contextlib
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, Protocol

from common.cancellation import Cancellation
from common.retries import OutOfService, attempt, full_folder, internal_error
from common.same_problem import Streak
from common.settings import Settings
from kerneljudge.result import Result
from store.database import UNAVAILABLE, Database
from store.queue import jobs, workers
from store.queue.broker import BUILD_QUEUE, Waker
from store.queue.jobs import Lease
from store.tables import Worker

CHECK_SECONDS = 30.0
"""After a device that is out of service has failed a check, until the next."""

_Part = Literal["device", "disk", "queue"]

log = logging.getLogger(__name__)


class Handler(Protocol):
    def handle(self, lease: Lease) -> Result | bytes:
        """A result, or a bundle for the other stage."""

    def check(self) -> None:
        """Raises OutOfService if its device still fails."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class _Slot:
    lease: Lease
    cancellation: Cancellation = field(default_factory=Cancellation)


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
        self._held: dict[str, _Slot] = {}
        self._streak = Streak()
        self._changed = threading.Condition()
        self._stopping = False
        self._abandoned = False
        self._troubles: dict[_Part, str] = {}
        self._check_at = 0.0
        self._suspects: set[str] = set()
        """The submissions beside which the device has failed."""

    def fill(self) -> None:
        """Leases jobs until the slots are full or none is left."""
        with self._changed:
            while not self._stopping and (lease := self._lease_next()):
                slot = self._held[lease.token] = _Slot(lease)
                self._threads.submit(self._work, slot)

    def stop_lost_jobs(self) -> None:
        """Stops the work on jobs that were cancelled, or given to another worker."""
        if held := dict(self._held):
            with self._database.session() as session:
                lost = jobs.lost_among(session, [slot.lease for slot in held.values()])
            for lease in lost:
                held[lease.token].cancellation.cancel()

    def return_to_service(self) -> None:
        """Checks a device that is out of service, and takes jobs again if it is sound."""
        due = "device" in self._troubles and time.monotonic() >= self._check_at
        if not due or not self.idle or self._stopping:
            return
        try:
            self._handler.check()
        except Exception as error:
            self._check_at = time.monotonic() + CHECK_SECONDS
            if not self._stopping:
                log.warning("still out of service: %s", error)
            return
        self._report("device", None)
        self.fill()

    def wait_for_room(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._has_room() and not self._troubles)

    @property
    def idle(self) -> bool:
        return not self._held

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
            for slot in list(self._held.values()):
                if job := jobs.held_job(session, slot.lease):
                    jobs.hand_back(session, job)
                    log.info("handed back", extra={"submission": slot.lease.submission_id})
            workers.retire(session, self._worker.id)

    def _has_room(self) -> bool:
        return not self._stopping and "device" not in self._troubles and len(self._held) < self._worker.slots

    def _report(self, part: _Part, trouble: str | None, cause: object = None) -> None:
        """Anyone may read `trouble`. Its `cause` is for the log alone."""
        with self._changed:
            if self._troubles.get(part) == trouble:
                return
            if trouble:
                self._troubles[part] = trouble
                log.error("out of service: %s", cause, exc_info=part == "queue")
            else:
                del self._troubles[part]
                log.info("its %s works again", part)
            self._worker.trouble = " ".join(self._troubles.values()) or None
            self._changed.notify_all()
        with contextlib.suppress(*UNAVAILABLE):  # Then the next heartbeat tells.
            self.renew()

    def _lease_next(self) -> Lease | None:
        # A job that kills its worker takes its neighbours with it. Retrying one at a time spares them.
        retries = not any(slot.lease.attempts for slot in self._held.values())
        try:
            full = full_folder(self._settings)  # With every slot busy too, since that may be why.
            self._report("disk", "Its disk is full." if full else None, f"the disk of {full} is full")
            if full or not self._has_room():
                return None
            with self._database.transaction() as session:
                lease = jobs.lease_next(
                    session, self._worker, self._settings.lease_seconds, retries=retries, streak=self._streak
                )
        except UNAVAILABLE:
            return None  # The next sweep tries again, and the heartbeat reports the outage.
        except Exception as error:
            self._report("queue", f"It meets {type(error).__name__} as it takes a job; see its log.", error)
            return None
        self._report("queue", None)
        return lease

    def _work(self, slot: _Slot) -> None:
        lease, started = slot.lease, time.monotonic()
        try:
            outcome = slot.cancellation.run(partial(self._outcome_of, lease))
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
            cause = f"{fault} It was running submission {lease.submission_id}."
            self._report("device", "Its device fails, and is checked again until it is sound.", cause)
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
                jobs.charge_lost(session, lease, seconds)
                event = "dropped: it was cancelled or given to another worker"
            elif outcome is None:
                jobs.hand_back(session, job)
                event = "handed back"
            elif isinstance(outcome, bytes):
                jobs.charge(job, lease, seconds)
                jobs.pass_on(session, job, outcome)
                event = "built" if lease.stage == "build" else "needs another build"
            else:
                jobs.charge(job, lease, seconds)
                stored = jobs.finish(session, job, outcome, self._settings.max_attempts)
                event = "done" if stored else f"will be tried again: {outcome.message[:300]!r}"
                fields["verdict"] = outcome.verdict
        if isinstance(outcome, bytes):
            self._waker.wake(lease.target.queue if lease.stage == "build" else BUILD_QUEUE)
        log.info(event, extra=fields)
