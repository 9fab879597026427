"""Lists of submissions."""

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from store.access import Caller, visible_to
from store.tables import Submission


def list_submissions(
    session: Session,
    caller: Caller,
    *,
    before: str | None = None,
    limit: int = 50,
    built_in: bool = False,
    **columns: str | int | None,
) -> list[Submission]:
    """Newest first, starting after the id `before`. Each of `columns` that is not None must match."""
    wanted = {name: value for name, value in columns.items() if value is not None}
    # Nothing stored holds a NUL, and PostgreSQL refuses to look for one.
    if any("\0" in str(value) for value in [before, *wanted.values()]):
        return []
    query = select(Submission).where(visible_to(caller)).filter_by(**wanted)
    if built_in:
        query = query.where(Submission.reference_digest.is_(None))
    if before is not None:
        last = aliased(Submission)
        query = query.where(Submission.seq < select(last.seq).where(last.id == before).scalar_subquery())
    return list(session.scalars(query.order_by(Submission.seq.desc()).limit(limit)))
