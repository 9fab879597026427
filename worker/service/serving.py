"""A worker's life: Celery wakes it, a heartbeat keeps its leases, and a sweep makes up for lost messages."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from celery import Celery

from common.settings import Settings
from store.database import UNAVAILABLE, Database
from store.queue import jobs
from store.queue.broker import BUILD_QUEUE, TASK, Waker, celery_app
from store.queue.workers import Target
from store.tables import Worker
from worker.service.slots import Handler, Slots

SWEEP_SECONDS = 1.0

log = logging.getLogger(__name__)


@dataclass
class StopRequest:
    """Plain data, so that a signal handler can set it."""

    deadline: float | None = None

    def within(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self.deadline = min(deadline, self.deadline or deadline)


def serve_queue(settings: Settings, worker: Worker, handler: Handler, stop: StopRequest) -> None:
    """Works until told to stop. The process should end afterwards: threads remain."""
    database = Database(settings)
    celery = celery_app(settings)
    slots = Slots(settings, database, Waker(celery), worker, handler)
    leaving = threading.Event()

    def sweep() -> None:
        with database.transaction() as session:
            lapsed = jobs.reap(session, settings.max_attempts)
            jobs.rebuild_stranded(session)
        for submission_id in lapsed:
            log.warning("its worker was lost", extra={"submission": submission_id})

    heartbeat = _repeat(slots.renew, settings.lease_seconds / 5, leaving)
    # Each in a thread of its own, so that one that fails or waits holds up no other.
    for chore in (sweep, slots.fill, slots.stop_lost_jobs, slots.return_to_service):
        _repeat(chore, SWEEP_SECONDS, leaving)
    queue = BUILD_QUEUE if worker.role == "build" else Target.of(worker).queue
    threading.Thread(target=_consume, args=(celery, queue, worker.id, slots), daemon=True).start()
    try:
        while stop.deadline is None:
            time.sleep(0.05)
        slots.stop_leasing()
        while not slots.idle and time.monotonic() < (stop.deadline or 0):
            time.sleep(0.05)
    finally:
        leaving.set()
        heartbeat.join()
        with contextlib.suppress(*UNAVAILABLE):  # Then the leases lapse by themselves.
            slots.retire()
        handler.close()


def _consume(celery: Celery, queue: str, name: str, slots: Slots) -> None:
    @celery.task(name=TASK, shared=False)
    def take_work() -> None:
        slots.fill()
        # Holding this message while the slots are full leaves the next one to a worker with room.
        slots.wait_for_room()

    celery.set_current()  # For this thread, in which the solo pool looks its tasks up.
    # WorkController is Celery's worker without its banner and signal handlers.
    celery.WorkController(
        hostname=name,
        queues=[queue],
        pool="solo",
        concurrency=1,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    ).start()
    log.error("Celery stopped, so this worker now finds jobs only by its sweep.")


def _repeat(action: Callable[[], None], seconds: float, until: threading.Event) -> threading.Thread:
    """Runs `action` in a thread, at once and then at intervals. An outage is logged once."""

    def loop() -> None:
        failing = False
        while not until.is_set():
            try:
                action()
            except (*UNAVAILABLE, OSError) as error:
                if not failing:
                    log.warning("%s failed: %s", action.__name__, getattr(error, "orig", error))
                failing = True
            except Exception:
                log.exception("%s failed", action.__name__)
            else:
                if failing:
                    log.info("%s works again", action.__name__)
                failing = False
            until.wait(seconds)

    thread = threading.Thread(target=loop, name=action.__name__, daemon=True)
    thread.start()
    return thread
