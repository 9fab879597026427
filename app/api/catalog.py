"""Built-in and added problems in one form, for the routes and the pages."""

from dataclasses import dataclass
from typing import Annotated, Self

from fastapi import HTTPException
from pydantic import AfterValidator, Field
from sqlalchemy import Row
from sqlalchemy.orm import Session

from app.errors import not_added
from kerneljudge.problem_keys import problem_key, problem_number
from problems import MATMULS, Matmul, Reference, get_matmul, is_built_in
from store.problems import problem_row, problem_rows
from store.sources import source_text
from store.tables import Problem, Submission

DIGEST_PATTERN = "^[0-9a-f]{64}$"

ProblemKey = Annotated[
    Annotated[int | str, Field(union_mode="left_to_right")], AfterValidator(lambda name: problem_key(name))
]
"""A parameter that takes a number or a key, and holds the key."""


@dataclass(frozen=True)
class KnownProblem:
    key: str
    title: str
    file_name: str
    board_id: int
    """Its Entry.problem."""
    matmul: Matmul | None = None
    sha256: str | None = None
    replaced: bool = False

    @classmethod
    def built_in(cls, matmul: Matmul) -> Self:
        return cls(problem_key(matmul.number), matmul.title, matmul.kernelbench_file, matmul.number, matmul)

    @classmethod
    def added(cls, row: Problem | Row) -> Self:
        return cls(row.key, row.title, row.file_name, row.id, None, row.reference_digest, row.replaced)

    @property
    def name(self) -> str:
        """The shortest way to ask for it."""
        return str(self.matmul.number) if self.matmul else self.key

    @property
    def suite(self) -> str:
        """Its League.suite."""
        return "" if self.matmul else self.key.partition("/")[0]

    def definition(self, session: Session) -> Matmul | Reference:
        return self.matmul or Reference(self.source(session))

    def source(self, session: Session) -> str:
        return self.matmul.reference_script() if self.matmul else source_text(session, str(self.sha256))


BUILT_IN = [KnownProblem.built_in(matmul) for matmul in MATMULS]


def added_problems(session: Session, suite: str | None = None) -> list[KnownProblem]:
    return [KnownProblem.added(row) for row in problem_rows(session, suite)]


def problems_by_suite(session: Session) -> dict[str, list[KnownProblem]]:
    """The built-in problems first, under the empty name."""
    suites = {"": BUILT_IN}
    for problem in added_problems(session):
        suites.setdefault(problem.suite, []).append(problem)
    return suites


def problem_or_404(session: Session, name: int | str, sha256: str | None = None) -> KnownProblem:
    """With `sha256`, one of the references that the key has had."""
    try:
        key = problem_key(name)
    except ValueError as error:
        raise HTTPException(404, str(error)) from None
    if is_built_in(key) and not sha256:
        return KnownProblem.built_in(get_matmul(problem_number(key)))
    if row := problem_row(session, key, sha256):
        return KnownProblem.added(row)
    raise HTTPException(404, f"Problem {key} has had no such reference." if sha256 else not_added(key))


def problem_of(session: Session, submission: Submission) -> KnownProblem | None:
    """None for a reference that came with the request."""
    if submission.added_problem_id is not None:
        return KnownProblem.added(session.get_one(Problem, submission.added_problem_id))
    return None if submission.reference_digest else KnownProblem.built_in(get_matmul(submission.problem))
