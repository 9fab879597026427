"""The Celery app. A message carries no work: it wakes a worker, which leases the next job in the database."""

import logging
import threading
from collections import Counter
from typing import Any

from celery import Celery

from common.settings import Settings

BUILD_QUEUE = "build"
TASK = "kerneljudge.take_work"
MAX_MESSAGES = 64
"""In one queue. More would wake no one: a worker that finishes a job takes the next unasked."""

log = logging.getLogger(__name__)


def celery_app(settings: Settings) -> Celery:
    celery = Celery("kerneljudge", set_as_current=False, fixups=[])
    celery.conf.update(
        task_ignore_result=True,
        task_acks_late=True,
        task_publish_retry=False,
        # No limit, since the solo pool takes one message at a time anyway. An acknowledgement lost in an
        # outage would count against a limit for good, and the worker would never listen again.
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
    )
    if settings.broker_url:
        options: dict[str, Any] = {"socket_connect_timeout": 2, "socket_timeout": 5, "socket_keepalive": True}
        celery.conf.update(broker_url=settings.broker_url, broker_transport_options=options)
    else:
        celery.conf.update(
            broker_url="memory://localhost/",
            broker_transport="store.queue.folder_transport:Transport",
            broker_transport_options={"folder": str(settings.home / "broker")},
        )
    return celery


class Waker:
    """Sends tasks from a thread of its own, so that a slow or dead broker delays no request and no worker."""

    def __init__(self, celery: Celery) -> None:
        self._celery = celery
        self._pending: Counter[str] = Counter()
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._send_pending, name="waker", daemon=True)
        self._thread.start()

    def wake(self, queue: str, workers: int = 1) -> None:
        """Call it after the commit that made the work visible."""
        with self._changed:
            self._pending[queue] += workers
            self._changed.notify()

    def reachable(self) -> bool:
        try:
            with self._celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0).default_channel.queue_declare(BUILD_QUEUE)
        except Exception:
            return False
        return True

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join(timeout=2)

    def _send_pending(self) -> None:
        connection = None
        failing = False
        while pending := self._take_pending():
            # The second try is for a connection that a restart of the broker left stale.
            for last_try in (False, True):
                try:
                    connection = connection or self._celery.connection_for_write().ensure_connection(
                        max_retries=0
                    )
                    self._send(connection, pending)
                except Exception as error:
                    if last_try and not failing:
                        log.warning("The broker failed, so workers find jobs a little later: %s", error)
                    failing = failing or last_try
                    if connection:
                        connection.collect()
                    connection = None
                else:
                    failing = False
                    break

    def _take_pending(self) -> Counter[str]:
        with self._changed:
            self._changed.wait_for(lambda: self._pending or self._closed)
            pending, self._pending = self._pending, Counter()
            return pending

    def _send(self, connection: Any, pending: Counter[str]) -> None:
        for queue, wanted in pending.items():
            room = MAX_MESSAGES - connection.default_channel.queue_declare(queue).message_count
            for _ in range(min(wanted, room)):
                self._celery.send_task(TASK, queue=queue, connection=connection, ignore_result=True)
