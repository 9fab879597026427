"""Many long polls at once, on SQLite and on PostgreSQL."""

import asyncio

from sqlalchemy import event, select

from app.api.watcher import IDS_PER_QUERY, Watcher
from store.tables import Submission
from tests.service.store_driver import HOUR


def test_a_growing_crowd_needs_few_statements_and_only_the_finished_wakes(store):
    finished, batch = store.submit("first"), store.submit_batch(["second"] * 630)
    waiting = store.do(lambda session: session.scalars(select(Submission.id).filter_by(batch_id=batch)).all())
    store.grade_next(store.builder(), store.run_worker())
    statements = set()
    event.listen(store.database.engine, "before_cursor_execute", lambda *call: statements.add(call[2]))

    async def grow_the_crowd():
        watcher, crowd = Watcher(store.database), []
        for step in range(30):
            ids = waiting[step::30]
            crowd += [asyncio.create_task(watcher.submission_ended(one, HOUR)) for one in ids]
            await asyncio.wait_for(watcher.submission_ended(finished, HOUR), 60)
        await asyncio.wait_for(watcher.submission_ended("pruned", None), 60)
        assert not any(poll.done() for poll in crowd)

    asyncio.run(grow_the_crowd())
    assert 1 < len(statements) <= IDS_PER_QUERY.bit_length()
