"""Cancelling what has no result yet. A worker that holds one of the jobs finds its lease gone."""

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from store.results import advance_batch
from store.submissions import graded_as
from store.tables import Batch, Job, StoredBundle, Submission


def cancel_batch(session: Session, batch: Batch) -> None:
    session.execute(delete(Job).where(Job.lane == batch.id))
    session.execute(
        update(Batch).where(Batch.id == batch.id, Batch.done < Batch.total).values(cancelled=True)
    )
    unfinished = update(Submission).where(Submission.batch_id == batch.id, Submission.done_rank.is_(None))
    session.execute(unfinished.values(status="cancelled"))
    session.refresh(batch)


def cancel_submission(session: Session, submission: Submission) -> None:
    """Its twins and the rest of its batch go on. One that has ended is left as it is."""
    if not _lock_unfinished(session, submission):
        return
    if submission.twin_of is None:
        _give_up_job(session, submission)
    submission.status, submission.twin_of = "cancelled", None
    if submission.batch_id is not None:
        advance_batch(session, submission.batch_id, dropped=1)
    session.flush()


def _lock_unfinished(session: Session, submission: Submission) -> bool:
    """Locks its job, as a worker does before it writes a result. Meanwhile the job may pass to a twin."""
    while True:
        holder = graded_as(session, submission)
        session.execute(select(Job.submission_seq).where(Job.submission_seq == holder.seq).with_for_update())
        session.refresh(submission)
        if submission.status in ("done", "cancelled"):
            return False
        if holder.id == (submission.twin_of or submission.id):
            return True


def _give_up_job(session: Session, submission: Submission) -> None:
    """The first twin takes over the job's turn, and starts from the build."""
    own = Job.submission_seq == submission.seq
    twins = Submission.twin_of == submission.id
    heir = session.scalar(select(Submission).where(twins).order_by(Submission.seq).limit(1))
    if heir is None:
        session.execute(delete(Job).where(own))
        return
    session.execute(delete(StoredBundle).where(StoredBundle.submission_seq == submission.seq))
    unleased = {"lease": None, "lease_until": None, "worker_id": None}
    session.execute(update(Job).where(own).values(submission_seq=heir.seq, stage="build", **unleased))
    session.execute(update(Submission).where(twins, Submission.id != heir.id).values(twin_of=heir.id))
    heir.twin_of = None
