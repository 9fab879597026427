"""Storing, reading and cancelling batches."""

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from common.sample_numbers import SampleNumbers
from kerneljudge.wire import BatchRequest
from store.access import Caller, visible_to
from store.queue.scheduling import enqueue
from store.queue.workers import default_wants, wants_of
from store.submissions import is_id, new_id, owner_columns, store_requests
from store.tables import Batch, Submission


def add_batch(session: Session, request: BatchRequest, caller: Caller) -> Batch:
    owner = owner_columns(request, caller)
    batch = Batch(id=new_id(), name=request.name, total=len(request.items), **owner)
    session.add(batch)
    session.flush()

    items = request.whole_items()
    stored = store_requests(session, items)
    first_of: dict[tuple[object, ...], str] = {}
    rows = []
    numbers = SampleNumbers()
    # Given numbers are taken first, so that every one is kept.
    given_first = sorted(range(len(items)), key=lambda index: items[index].sample_id is None)
    sample_ids = {
        index: numbers.take(
            (stored[index]["problem_key"], stored[index]["reference_digest"]), items[index].sample_id
        )
        for index in given_first
    }
    for index, columns in enumerate(stored):
        own_id, sample_id = new_id(), sample_ids[index]
        options = tuple(value for name, value in columns.items() if name != "metadata_json")
        graded_id = first_of.setdefault(options, own_id)
        place = {"batch_id": batch.id, "batch_index": index, "sample_id": sample_id, "gpu": request.gpu}
        twin_of = None if graded_id == own_id else graded_id
        rows.append({"id": own_id, "twin_of": twin_of, **place, **owner, **columns})
    session.execute(insert(Submission).execution_options(render_nulls=True), rows)

    graded = select(Submission.seq, Submission.device, Submission.twin_of).where(
        Submission.batch_id == batch.id
    )
    default = default_wants(session)
    jobs = [
        (seq, wants_of(device, request.gpu, default=default))
        for seq, device, twin_of in session.execute(graded.order_by(Submission.batch_index))
        if twin_of is None
    ]
    enqueue(session, batch.id, caller.key_id, jobs)
    return batch


def find_batch(session: Session, caller: Caller, batch_id: str) -> Batch | None:
    if not is_id(batch_id):
        return None
    return session.scalar(select(Batch).where(Batch.id == batch_id, visible_to(caller, Batch)))


def page_of(session: Session, batch: Batch, offset: int, limit: int, after: int | None) -> list[Submission]:
    """In input order from `offset`, or with `after` in the order of finishing."""
    members = select(Submission).where(Submission.batch_id == batch.id).limit(limit)
    if after is None:
        members = members.where(Submission.batch_index >= offset).order_by(Submission.batch_index)
    else:
        members = members.where(Submission.done_rank.between(after + 1, batch.done))
        members = members.order_by(Submission.done_rank)
    return list(session.scalars(members))


def verdict_counts(session: Session, batch: Batch) -> dict[str, int]:
    done = (Submission.batch_id == batch.id) & (Submission.done_rank <= batch.done)
    counts = session.execute(
        select(Submission.verdict, func.count()).where(done).group_by(Submission.verdict)
    )
    return {str(verdict): number for verdict, number in counts}
