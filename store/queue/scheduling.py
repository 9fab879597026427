"""The order of the queue. Each batch is a lane, as are each key's single submissions, and lanes alternate."""

from collections.abc import Sequence

from sqlalchemy import func, insert, select, tuple_
from sqlalchemy.orm import Session

from store.database import clock, follow_index_order
from store.queue.workers import live_workers, offers_among
from store.tables import Job

WAITING = Job.lease.is_(None)
IN_ORDER = (Job.turn, Job.submission_seq)


def enqueue(session: Session, lane: str, key_id: str | None, jobs: Sequence[tuple[int, str]]) -> None:
    """Queues (submission's seq, wants) pairs. A lane with nothing waiting joins at the front."""
    follow_index_order(session)
    front = _front(session, offers_among(live_workers(session)) | {wants for _, wants in jobs})
    last = session.scalar(select(func.max(Job.turn)).where(Job.lane == lane))
    first = front if last is None else max(front, last + 1)
    common = {"lane": lane, "key_id": key_id, "queued_at": clock(session)}
    rows = [
        {"submission_seq": seq, "wants": wants, "turn": turn, **common}
        for turn, (seq, wants) in enumerate(jobs, first)
    ]
    session.execute(insert(Job), rows)


def _front(session: Session, moving: set[str]) -> int:
    """The turn that is being served. Jobs that no worker can take do not hold it back."""
    stages = [select(Job.turn).where(Job.stage == stage).limit(1) for stage in ("build", "run")]
    heads = [session.scalar(jobs.where(WAITING, Job.wants.in_(moving)).order_by(Job.turn)) for jobs in stages]
    if waiting := [turn for turn in heads if turn is not None]:
        return min(waiting)
    return max(session.scalar(jobs.order_by(Job.turn.desc())) or 0 for jobs in stages)


def position_of(session: Session, job: Job, offers: set[str]) -> int:
    """1 for the job that goes next. Before its build, a job is also behind those that are built."""
    ahead = select(func.count()).where(WAITING, tuple_(*IN_ORDER) < (job.turn, job.submission_seq))
    if job.stage == "run":
        ahead = ahead.where(Job.stage == "run", Job.target == job.target)
    else:
        ahead = ahead.where(Job.stage.in_(["build", "run"]), Job.wants.in_(offers | {job.wants}))
    return session.execute(ahead).scalar_one() + 1


def waiting_by_stage(session: Session) -> dict[str, int]:
    counts = session.execute(select(Job.stage, func.count()).where(WAITING).group_by(Job.stage))
    return {"build": 0, "run": 0} | dict(counts.all())


def unfinished_of(session: Session, key_id: str) -> int:
    return session.execute(select(func.count()).where(Job.key_id == key_id)).scalar_one()
