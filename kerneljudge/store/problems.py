"""Added problems. A key names its latest reference; earlier ones stay, with their submissions and boards."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from kerneljudge.store.database import upsert
from kerneljudge.store.sources import store_sources
from kerneljudge.store.tables import Problem, Source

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
    digest = store_sources(session, [source])[source]
    before = find_problem(session, key)
    if before and before.sha256 == digest:
        return "unchanged"
    session.execute(update(Problem).where(Problem.key == key).values(replaced=True))
    latest = {"title": title, "file_name": file_name, "replaced": False}
    row = upsert(session, Problem).values(key=key, reference_digest=digest, **latest)
    session.execute(row.on_conflict_do_update(index_elements=["key", "reference_digest"], set_=latest))
    return "replaced" if before else "added"


def find_problem(session: Session, key: str, sha256: str | None = None) -> AddedProblem | None:
    """The key's latest reference, or the one with that digest."""
    version = Problem.reference_digest == sha256 if sha256 else ~Problem.replaced
    return next(iter(_problems(session, Problem.key == key, version)), None)


def list_problems(session: Session, suite: str | None = None) -> list[AddedProblem]:
    """The latest reference of each key, with level2/9 before level2/10."""
    found = _problems(session, ~Problem.replaced)
    return sorted((each for each in found if suite in (None, each.suite)), key=lambda each: _order(each.key))


def problems_named(session: Session, keys: Iterable[str | None]) -> dict[str | None, AddedProblem]:
    """Those of `keys` that were added."""
    wanted = {key for key in keys if key}
    return {each.key: each for each in _problems(session, Problem.key.in_(wanted), ~Problem.replaced)}


def _problems(session: Session, *conditions: ColumnElement[bool]) -> list[AddedProblem]:
    rows = session.execute(select(Problem, Source.data).join(Source).where(*conditions))
    return [
        AddedProblem(row.key, row.title, row.file_name, data.decode(), row.reference_digest, row.id)
        for row, data in rows
    ]


def _order(key: str) -> str:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(12), key)
