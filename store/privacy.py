"""Making public work private."""

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from store.leaderboard.updates import withdraw
from store.tables import Batch, Job, Submission


def make_private(session: Session, work: Submission | Batch) -> None:
    """Not for one submission of a batch, whose script the batch and its twins would still show."""
    members: ColumnElement[bool] = (
        Submission.batch_id == work.id if isinstance(work, Batch) else Submission.id == work.id
    )
    # A worker locks the job before it reads the submission, so none can add an entry after those are removed.
    jobs = select(Job.submission_seq).where(Job.submission_seq.in_(select(Submission.seq).where(members)))
    session.execute(jobs.with_for_update())
    work.private = True
    session.execute(update(Submission).where(members).values(private=True))
    withdraw(session, members)
