"""Long polling: one loop reads the database for all the requests that wait, and they hold no connection."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlalchemy import select

from store.database import UNAVAILABLE, Database
from store.tables import Batch, Submission

SHORTEST_PAUSE = 0.01
PAUSE_PER_QUERY_TIME = 9
"""The loop takes at most a tenth of a core, however many wait."""
IDS_PER_QUERY = 512


@dataclass(eq=False)
class _Waiter:
    id: str
    after: int | None
    """For a batch: wake once more than this many of its submissions are done."""
    woken: asyncio.Event = field(default_factory=asyncio.Event)


def _lists_of_few_lengths(ids: list[str]) -> Iterator[list[str]]:
    """Padded to a power of two, since each connection keeps a prepared statement for every length it sees."""
    for start in range(0, len(ids), IDS_PER_QUERY):
        some = ids[start : start + IDS_PER_QUERY]
        yield some + some[:1] * ((1 << (len(some) - 1).bit_length()) - len(some))


class Watcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiters: set[_Waiter] = set()
        self._loop: asyncio.Task[None] | None = None
        self._closed = False

    async def submission_ended(self, submission_id: str, seconds: float | None) -> None:
        await self._wait(_Waiter(submission_id, None), seconds)

    async def batch_passed(self, batch_id: str, done: int, seconds: float) -> None:
        await self._wait(_Waiter(batch_id, done), seconds)

    def close(self) -> None:
        """Ends every wait, so that no long poll holds up a shutdown. Safe in a signal handler."""
        self._closed = True

    async def _wait(self, waiter: _Waiter, seconds: float | None) -> None:
        self._waiters.add(waiter)
        if self._loop is None or self._loop.done():
            self._loop = asyncio.create_task(self._watch())
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(waiter.woken.wait(), seconds)
        finally:
            self._waiters.discard(waiter)

    async def _watch(self) -> None:
        while waiters := list(self._waiters):
            started = time.monotonic()
            try:
                ready = waiters if self._closed else await asyncio.to_thread(self._ready, waiters)
            except UNAVAILABLE:
                ready = []
                await asyncio.sleep(0.5)
            for waiter in ready:
                waiter.woken.set()
            await asyncio.sleep(
                min(0.5, max(SHORTEST_PAUSE, (time.monotonic() - started) * PAUSE_PER_QUERY_TIME))
            )

    def _ready(self, waiters: list[_Waiter]) -> list[_Waiter]:
        singles = list({waiter.id for waiter in waiters if waiter.after is None})
        batches = list({waiter.id for waiter in waiters if waiter.after is not None})
        ended = {*singles, *batches}  # What is not found has been pruned.
        done: dict[str, int] = {}
        with self._database.engine.connect() as connection:
            for some in _lists_of_few_lengths(singles):
                rows = connection.execute(
                    select(Submission.id, Submission.status).where(Submission.id.in_(some))
                )
                ended -= {row.id for row in rows if row.status not in ("done", "cancelled")}
            for some in _lists_of_few_lengths(batches):
                progress = select(Batch.id, Batch.done, Batch.total, Batch.cancelled)
                for batch in connection.execute(progress.where(Batch.id.in_(some))):
                    done[batch.id] = batch.done
                    if not batch.cancelled and batch.done < batch.total:
                        ended.discard(batch.id)
        return [
            waiter
            for waiter in waiters
            if waiter.id in ended or (waiter.after is not None and done.get(waiter.id, 0) > waiter.after)
        ]
