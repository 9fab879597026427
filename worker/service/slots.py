"""A worker's slots: each holds one leased job, and takes the next the moment it is free."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from kerneljudge.result import Result, Verdict
from kerneljudge.settings import Settings
from kerneljudge.store.database import UNAVAILABLE, Database
from kerneljudge.store.queue import jobs, workers
from kerneljudge.store.queue.broker import BUILD_QUEUE, Waker
from kerneljudge.store.queue.jobs import Claim
from kerneljudge.store.tables import Worker
from worker.service.disk import full_folder

log = logging.getLogger(__name__)

CAUSED_BY_OUTAGES = (Verdict.COMPILE_ERROR, Verdict.RUNTIME_ERROR, Verdict.INTERNAL_ERROR)
"""What a full disk, or a signal meant for the worker, can make of a sound submission."""


class OutOfService(RuntimeError):
    """This worker can do no more work, through no fault of the job."""


class Stage(Protocol):
    def handle(self, claim: Claim) -> Result | bytes:
        """A result, or a bundle for the other stage."""

    def close(self) -> None: ...


class Slots:
    def __init__(
        self, settings: Settings, database: Database, waker: Waker, worker: Worker, stage: Stage
    ) -> None:
        self._settings = settings
        self._database = database
        self._waker = waker
        self._worker = worker
        self._stage = stage
        self._threads = ThreadPoolExecutor(worker.slots, "slot")
        self._held: dict[str, Claim] = {}
        self._changed = threading.Condition()
        self._stopping = False
        self._abandoned = False
        self.fault: OutOfService | None = None

    def fill(self) -> None:
        """Claims jobs until the slots are full or none is left."""
        with self._changed:
            while not self._stopping and len(self._held) < self._worker.slots and (claim := self._claim()):
                self._held[claim.lease] = claim
                self._threads.submit(self._work, claim)

    def wait_for_room(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._stopping and len(self._held) < self._worker.slots)

    @property
    def idle(self) -> bool:
        return not self._held

    def renew(self) -> None:
        with self._database.transaction() as session:
            workers.heartbeat(session, self._worker, list(self._held), self._settings.lease_seconds)

    def stop_claiming(self) -> None:
        with self._changed:
            self._stopping = True

    def retire(self) -> None:
        """Hands back what is unfinished, and leaves the list of workers."""
        self.stop_claiming()
        self._abandoned = True
        with self._database.transaction() as session:
            for claim in list(self._held.values()):
                if job := jobs.held_job(session, claim):
                    jobs.hand_back(session, job)
                    log.info("handed back", extra={"submission": claim.submission_id})
            workers.retire(session, self._worker.id)

    def _claim(self) -> Claim | None:
        if full_folder(self._settings):
            return None
        # A job that kills its worker takes its neighbours with it. Retrying one at a time spares them.
        retries = not any(claim.attempts for claim in self._held.values())
        try:
            with self._database.transaction() as session:
                return jobs.claim_next(session, self._worker, self._settings.lease_seconds, retries=retries)
        except UNAVAILABLE:
            return None  # The next sweep tries again, and the heartbeat reports the outage.

    def _work(self, claim: Claim) -> None:
        started = time.monotonic()
        try:
            outcome = self._outcome_of(claim)
            seconds = time.monotonic() - started
            self._persist(lambda: self._settle(claim, outcome, seconds))
        except Exception:
            log.exception(
                "could not be stored; its lease will lapse", extra={"submission": claim.submission_id}
            )
        finally:
            with self._changed:
                del self._held[claim.lease]
                try:
                    self.fill()
                finally:
                    self._changed.notify_all()

    def _outcome_of(self, claim: Claim) -> Result | bytes | None:
        """None hands the job back without counting the try."""
        try:
            outcome = self._stage.handle(claim)
        except OutOfService as fault:
            self.stop_claiming()
            self.fault = fault
            return None
        except Exception as error:
            if not self._abandoned:
                log.exception("%s failed", claim.stage, extra={"submission": claim.submission_id})
            outcome = Result(
                verdict=Verdict.INTERNAL_ERROR,
                message=f"The {claim.stage} worker met {type(error).__name__}. Its log has the cause.",
                problem=claim.request.problem,
                size=claim.request.size,
            )
        doubtful = isinstance(outcome, Result) and outcome.verdict in CAUSED_BY_OUTAGES
        return None if doubtful and (self._stopping or full_folder(self._settings)) else outcome

    def _persist(self, write: Callable[[], None]) -> None:
        """Finished work waits in memory for as long as the database is away."""
        while not self._abandoned:
            try:
                return write()
            except UNAVAILABLE:
                time.sleep(0.5)
        return None

    def _settle(self, claim: Claim, outcome: Result | bytes | None, seconds: float) -> None:
        fields = {"submission": claim.submission_id, "stage": claim.stage, "seconds": round(seconds, 3)}
        with self._database.transaction() as session:
            job = jobs.held_job(session, claim)
            if job is None:
                event = "dropped: it was cancelled or given to another worker"
            elif outcome is None:
                jobs.hand_back(session, job)
                event = "handed back"
            elif isinstance(outcome, bytes):
                jobs.charge(job, seconds)
                jobs.pass_on(session, job, outcome)
                event = "built" if claim.stage == "build" else "needs another build"
            else:
                jobs.charge(job, seconds)
                stored = jobs.finish(session, job, outcome, self._settings.max_attempts)
                event = "done" if stored else f"will be tried again: {outcome.message[:300]!r}"
                fields["verdict"] = outcome.verdict
        if isinstance(outcome, bytes):
            self._waker.wake(claim.target.queue if claim.stage == "build" else BUILD_QUEUE)
        log.info(event, extra=fields)
