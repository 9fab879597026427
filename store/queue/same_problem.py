"""A run worker stays with its problem, since a change costs seconds. Lanes still get the same turns."""

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from store.queue.scheduling import IN_ORDER
from store.tables import Job, Submission

MOST_OVERTAKES = 32
"""In a row, by one worker. Then the lane's first job goes, whatever its problem."""


def pull_forward(session: Session, first: Job, ready: ColumnElement[bool], last_seq: int) -> Job:
    """The next job of `first`'s lane with the same problem as that submission, or else `first`."""
    last = session.get_one(Submission, last_seq)
    same = [Submission.reference_digest == last.reference_digest, Submission.dtype == last.dtype]
    if last.reference_digest is None:
        same += [Submission.problem == last.problem, Submission.size == last.size]
    lane = select(Job).where(ready, Job.lane == first.lane).order_by(*IN_ORDER)
    lane = lane.with_for_update(skip_locked=True, of=Job)
    chosen = session.scalar(lane.join(Submission).where(*same).limit(1))
    if chosen is None or chosen is first:
        return first
    # It takes the first's turn, and those that it passes each move back by one.
    passed = session.scalars(lane.where(Job.turn < chosen.turn)).all()
    turns = [job.turn for job in (*passed, chosen)]
    for job, turn in zip((chosen, *passed), turns, strict=True):
        job.turn = turn
    return chosen
