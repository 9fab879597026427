"""Rows as the API shows them."""

from collections import Counter

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from kerneljudge.wire import BatchView, PastResult, SubmissionView, WorkersView, WorkerView
from store.batches import page_of, verdict_counts
from store.queue.scheduling import WAITING, position_of, waiting_by_stage
from store.queue.workers import live_workers, missing_worker, offers_among
from store.submissions import graded_as, metadata_of, read_result, result_of
from store.tables import Batch, Job, StoredResult, Submission


def _plain_view(session: Session, submission: Submission) -> SubmissionView:
    renamed = {
        "precision": submission.allowed_precision,
        "index": submission.batch_index,
        "metadata": metadata_of(submission),
        "result": result_of(session, submission),
    }
    same = {name: getattr(submission, name, None) for name in SubmissionView.model_fields}
    return SubmissionView.model_validate(same | renamed)


def submission_view(session: Session, submission: Submission) -> SubmissionView:
    view = _plain_view(session, submission)
    if view.status in ("done", "cancelled"):
        return view
    job = session.get(Job, graded_as(session, submission).seq)
    if job and job.lease is None:
        workers = live_workers(session)
        view.queue_position = position_of(session, job, offers_among(workers))
        view.waiting_for = missing_worker(workers, job.wants, job.stage)
    return view


def past_results(session: Session, submission: Submission) -> list[PastResult]:
    """Oldest first."""
    own = select(StoredResult).where(StoredResult.submission_seq == graded_as(session, submission).seq)
    return [
        PastResult(created_at=stored.created_at, result=read_result(stored, submission))
        for stored in session.scalars(own.order_by(StoredResult.id))
    ]


def stuck_jobs(session: Session, *conditions: ColumnElement[bool]) -> Counter[str]:
    """The waiting jobs that no live worker can take, counted by the sentence that says why."""
    workers, stuck = live_workers(session), Counter[str]()
    needs = select(Job.wants, Job.stage, func.count()).where(WAITING, *conditions)
    for wants, stage, count in session.execute(needs.group_by(Job.wants, Job.stage)):
        if reason := missing_worker(workers, wants, stage):
            stuck[reason] += count
    return stuck


def batch_view(
    session: Session, batch: Batch, offset: int = 0, limit: int = 50, after: int | None = None
) -> BatchView:
    """Without scores."""
    derived = {
        "status": "cancelled" if batch.cancelled else "done" if batch.done == batch.total else "running",
        "verdicts": verdict_counts(session, batch),
        "waiting_for": " ".join(sorted(stuck_jobs(session, Job.lane == batch.id))) or None,
        "submissions": [_plain_view(session, one) for one in page_of(session, batch, offset, limit, after)],
    }
    same = {name: getattr(batch, name, None) for name in BatchView.model_fields}
    return BatchView.model_validate(same | derived)


def workers_view(session: Session) -> WorkersView:
    held = select(Job.worker_id, func.count()).where(Job.lease_until > 0).group_by(Job.worker_id)
    busy = dict(session.execute(held).all())
    workers = [
        WorkerView.model_validate(
            {name: getattr(worker, name, None) for name in WorkerView.model_fields}
            | {"busy": busy.get(worker.id, 0)}
        )
        for worker in live_workers(session)
    ]
    waiting = waiting_by_stage(session)
    return WorkersView(workers=workers, waiting_to_build=waiting["build"], waiting_to_run=waiting["run"])
