"""Lists of submissions and of batches, newest first. A filter that is None keeps everything."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, SQLColumnExpression, false, func, select, tuple_
from sqlalchemy.orm import Session, aliased

from store.access import Caller, visible_to
from store.tables import Batch, Submission


def next_before(rows: Sequence[Submission | Batch], limit: int) -> str | None:
    """Where the next page starts, if there is one. `rows` were listed with a limit of `limit + 1`."""
    return rows[limit - 1].id if len(rows) > limit else None


def list_submissions(
    session: Session,
    caller: Caller,
    *,
    before: str | Submission | None = None,
    limit: int = 50,
    since: datetime | None = None,
    until: datetime | None = None,
    **columns: str | int | None,
) -> list[Submission]:
    """Starts after `before`, a row or its id."""
    query = select(Submission)
    # A reference has its own shapes, so whatever size came with it fits.
    if (columns.get("problem_key") or columns.get("reference_digest")) and (
        size := columns.pop("size", None)
    ):
        query = query.where((Submission.size == size) | Submission.reference_digest.is_not(None))
    if since:
        # Or a search for today's few would read every older row. "+ 0" makes it use the times' index.
        sent = aliased(Submission)
        first = select(func.min(sent.seq + 0)).where(sent.created_at >= since)
        query = query.where(Submission.seq >= first.scalar_subquery())
    if isinstance(before, Submission):
        query = query.where(Submission.seq < before.seq)
    elif before is not None:
        last = aliased(Submission)
        query = query.where(Submission.seq < select(last.seq).where(_is(last.id, before)).scalar_subquery())
    query = query.where(*_matching(Submission, caller, since, until, columns))
    return list(session.scalars(query.order_by(Submission.seq.desc()).limit(limit)))


def list_batches(
    session: Session,
    caller: Caller,
    *,
    before: str | Batch | None = None,
    limit: int = 50,
    since: datetime | None = None,
    until: datetime | None = None,
    **columns: str | None,
) -> list[Batch]:
    """Starts after `before`, a row or its id."""
    query = select(Batch).where(*_matching(Batch, caller, since, until, columns))
    if isinstance(before, Batch):
        query = query.where(tuple_(Batch.created_at, Batch.id) < (before.created_at, before.id))
    elif before is not None:
        last = aliased(Batch)
        sent = select(last.created_at).where(_is(last.id, before)).scalar_subquery()
        query = query.where(tuple_(Batch.created_at, Batch.id) < tuple_(sent, before.replace("\0", "")))
    return list(session.scalars(query.order_by(Batch.created_at.desc(), Batch.id.desc()).limit(limit)))


def _matching(
    table: type[Submission] | type[Batch],
    caller: Caller,
    since: datetime | None,
    until: datetime | None,
    columns: Mapping[str, str | int | None],
) -> list[ColumnElement[bool]]:
    conditions = [_is(getattr(table, name), value) for name, value in columns.items() if value is not None]
    if since:
        conditions.append(table.created_at >= since)
    if until:
        conditions.append(table.created_at <= until)
    return [visible_to(caller, table), *conditions]


def _is(column: SQLColumnExpression[Any], value: str | int) -> ColumnElement[bool]:
    # Nothing stored holds a NUL, and PostgreSQL refuses to look for one.
    return false() if "\0" in str(value) else column == value
