"""Added problems. A key names its latest reference; earlier ones stay, with their submissions and boards."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from sqlalchemy import ColumnElement, Row, select
from sqlalchemy.orm import Session

from store.leaderboard.standings import recount_problems
from store.leaderboard.updates import lock_boards
from store.sources import store_sources
from store.tables import Problem, Source

Change = Literal["added", "unchanged", "replaced"]


@dataclass(frozen=True)
class AddedProblem:
    key: str
    title: str
    file_name: str
    """As it was called when it was added, such as 76_Gemm_Add_ReLU.py."""
    source: str
    sha256: str
    id: int

    @property
    def suite(self) -> str:
        return self.key.partition("/")[0]


def add_problem(session: Session, key: str, source: str, *, title: str, file_name: str) -> Change:
    """Makes `key` name this reference."""
    lock_boards(session)
    digest = store_sources(session, [source])[source]
    before = problem_row(session, key)
    if before and before.reference_digest == digest:
        return "unchanged"
    row = problem_row(session, key, digest) or Problem(key=key, reference_digest=digest)
    row.title, row.file_name, row.replaced = title, file_name, False
    session.add(row)
    if before is None:
        return "added"
    before.replaced = True
    session.flush()
    recount_problems(session, row.suite, [before.id, row.id])
    return "replaced"


def problem_row(session: Session, key: str, sha256: str | None = None) -> Problem | None:
    """The key's latest reference, or the one with that digest."""
    version = Problem.reference_digest == sha256 if sha256 else ~Problem.replaced
    return session.scalar(select(Problem).where(Problem.key == key, version))


def problem_rows(session: Session, suite: str | None = None) -> list[Row]:
    """The latest reference of each key, with level2/9 before level2/10. Plain rows are quicker to load."""
    columns = (Problem.key, Problem.id, Problem.title, Problem.file_name, Problem.reference_digest)
    rows = session.execute(select(*columns, Problem.replaced).where(~Problem.replaced))
    wanted = (row for row in rows if suite is None or row.key.startswith(f"{suite}/"))
    return sorted(wanted, key=lambda row: _order(row.key))


def versions_of(session: Session, key: str) -> list[Problem]:
    """Every reference that the key has had, oldest first."""
    return list(session.scalars(select(Problem).where(Problem.key == key).order_by(Problem.id)))


def find_problem(session: Session, key: str) -> AddedProblem | None:
    return problems_named(session, [key]).get(key)


def list_problems(session: Session) -> list[AddedProblem]:
    return sorted(_with_sources(session), key=lambda each: _order(each.key))


def problems_named(session: Session, keys: Iterable[str | None]) -> dict[str | None, AddedProblem]:
    """Those of `keys` that were added."""
    return {each.key: each for each in _with_sources(session, Problem.key.in_({key for key in keys if key}))}


def _with_sources(session: Session, *conditions: ColumnElement[bool]) -> list[AddedProblem]:
    rows = session.execute(select(Problem, Source.data).join(Source).where(~Problem.replaced, *conditions))
    return [
        AddedProblem(row.key, row.title, row.file_name, data.decode(), row.reference_digest, row.id)
        for row, data in rows
    ]


@cache
def _order(key: str) -> str:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(12), key)
