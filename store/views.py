"""Rows as the API shows them."""

from collections import Counter

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from kerneljudge.problem_keys import problem_number
from kerneljudge.result import RULES_VERSION
from kerneljudge.wire import BatchView, PastResult, SubmissionView, WorkersView, WorkerView
from store.access import Caller, visible_to
from store.batches import jobs_of, page_of, verdict_counts
from store.queue.scheduling import WAITING, position_of, waiting_by_stage
from store.queue.workers import NAMED_GPU, missing_worker, offers_among, registered_workers
from store.submissions import graded_as, metadata_of, read_result, result_of
from store.tables import Batch, Job, StoredResult, Submission

_PRIVATE_GPU = "Private work waits for a GPU that no live worker has."
_VISITOR = Caller()


def plain_view(session: Session, submission: Submission) -> SubmissionView:
    """Without its place in the queue."""
    renamed = {
        "problem": problem_number(submission.problem_key),
        "precision": submission.allowed_precision,
        "index": submission.batch_index,
        "metadata": metadata_of(submission),
        "result": result_of(session, submission),
    }
    same = {name: getattr(submission, name, None) for name in SubmissionView.model_fields}
    return SubmissionView.model_validate(same | renamed)


def submission_view(session: Session, submission: Submission) -> SubmissionView:
    view = plain_view(session, submission)
    if view.status in ("done", "cancelled"):
        return view
    job = session.get(Job, graded_as(session, submission).seq)
    if job and job.lease is None:
        workers = registered_workers(session)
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


def stuck_jobs(session: Session, caller: Caller = _VISITOR) -> Counter[str]:
    """The waiting jobs that no live worker can take, counted by the sentence that says why."""
    named = Job.wants.startswith(NAMED_GPU)
    visible = exists().where(Submission.seq == Job.submission_seq, visible_to(caller))
    stuck = _stuck(session, ~named | visible)
    return stuck + Counter({_PRIVATE_GPU: _stuck(session, named & ~visible).total()})


def _stuck(session: Session, which: ColumnElement[bool]) -> Counter[str]:
    workers, stuck = registered_workers(session), Counter[str]()
    needs = select(Job.wants, Job.stage, func.count()).where(WAITING, which)
    for wants, stage, count in session.execute(needs.group_by(Job.wants, Job.stage)):
        if reason := missing_worker(workers, wants, stage):
            stuck[reason] += count
    return stuck


def batch_view(
    session: Session, batch: Batch, offset: int = 0, limit: int = 50, after: int | None = None
) -> BatchView:
    """Without scores."""
    derived = {
        "verdicts": verdict_counts(session, batch),
        "waiting_for": " ".join(sorted(_stuck(session, jobs_of(batch)))) or None,
        "submissions": [plain_view(session, one) for one in page_of(session, batch, offset, limit, after)],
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
        for worker in registered_workers(session)
    ]
    waiting = waiting_by_stage(session)
    return WorkersView(
        workers=[worker for worker in workers if not worker.trouble],
        out_of_service=[worker for worker in workers if worker.trouble],
        waiting_to_build=waiting["build"],
        waiting_to_run=waiting["run"],
        rules_version=RULES_VERSION,
    )
