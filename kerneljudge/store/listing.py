"""Lists of submissions."""

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from kerneljudge.store.access import Caller, visible_to
from kerneljudge.store.tables import Submission


def list_submissions(
    session: Session,
    caller: Caller,
    *,
    before: str | None = None,
    limit: int = 50,
    problem: int | None = None,
    **columns: str | int | None,
) -> list[Submission]:
    """Newest first, starting after the id `before`. Each of `columns` that is not None must match."""
    columns["problem_key"] = None if problem is None else f"level1/{problem}"
    wanted = {name: value for name, value in columns.items() if value is not None}
    # Nothing stored holds a NUL, and PostgreSQL refuses to look for one.
    if any("\0" in str(value) for value in [before, *wanted.values()]):
        return []
    query = select(Submission).where(visible_to(caller)).filter_by(**wanted)
    if before is not None:
        last = aliased(Submission)
        query = query.where(Submission.seq < select(last.seq).where(last.id == before).scalar_subquery())
    return list(session.scalars(query.order_by(Submission.seq.desc()).limit(limit)))
