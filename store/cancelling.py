"""Cancelling what has no result yet. A worker that holds one of the jobs finds its lease gone."""

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from store.batches import jobs_of
from store.results import advance_batch
from store.submissions import graded_as
from store.tables import Batch, Job, StoredBundle, Submission
from store.usage import CANCELLED, record_usage


def cancel_batch(session: Session, batch: Batch) -> None:
    gpu_seconds = _delete_jobs(session, jobs_of(batch))
    session.execute(
        update(Batch).where(Batch.id == batch.id, Batch.done < Batch.total).values(cancelled=True)
    )
    unfinished = update(Submission).where(Submission.batch_id == batch.id, Submission.done_rank.is_(None))
    session.execute(unfinished.values(status="cancelled"))
    session.refresh(batch)
    _charge(session, batch, gpu_seconds)


def cancel_submission(session: Session, submission: Submission) -> None:
    """Its twins and the rest of its batch go on. One that has ended is left as it is."""
    if not _lock_unfinished(session, submission):
        return
    gpu_seconds = _give_up_job(session, submission) if submission.twin_of is None else 0.0
    submission.status, submission.twin_of = "cancelled", None
    if submission.batch_id is not None:
        advance_batch(session, submission.batch_id, dropped=1)
    session.flush()
    _charge(session, submission, gpu_seconds)


def _delete_jobs(session: Session, which: ColumnElement[bool]) -> float:
    """Returns the GPU seconds of their earlier runs."""
    return sum(session.scalars(delete(Job).where(which).returning(Job.gpu_seconds)))


def _charge(session: Session, work: Submission | Batch, gpu_seconds: float) -> None:
    if gpu_seconds:
        record_usage(session, work.key_id, CANCELLED, gpu_seconds)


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


def _give_up_job(session: Session, submission: Submission) -> float:
    """The first twin takes over the job from the build. Returns the GPU seconds of a job that ends."""
    own = Job.submission_seq == submission.seq
    twins = Submission.twin_of == submission.id
    heir = session.scalar(select(Submission).where(twins).order_by(Submission.seq).limit(1))
    if heir is None:
        return _delete_jobs(session, own)
    session.execute(delete(StoredBundle).where(StoredBundle.submission_seq == submission.seq))
    unleased = {"lease": None, "lease_until": None, "worker_id": None}
    session.execute(update(Job).where(own).values(submission_seq=heir.seq, stage="build", **unleased))
    session.execute(update(Submission).where(twins, Submission.id != heir.id).values(twin_of=heir.id))
    heir.twin_of = None
    return 0.0
