"""Finding problems, for the routes and the pages."""

from typing import Annotated

from fastapi import HTTPException
from pydantic import AfterValidator, Field
from sqlalchemy.orm import Session

from app.errors import not_added
from kerneljudge.problem_keys import problem_key
from problems.named import NamedProblem
from store.problems import find_problem, get_problem, list_problems, versions_of
from store.tables import Submission

DIGEST_PATTERN = "^[0-9a-f]{64}$"

ProblemKey = Annotated[
    Annotated[int | str, Field(union_mode="left_to_right")], AfterValidator(lambda name: problem_key(name))
]
"""A parameter that takes a number or a key, and holds the key."""


def problems_by_suite(session: Session) -> dict[str, list[NamedProblem]]:
    """Without their sources."""
    suites: dict[str, list[NamedProblem]] = {}
    for problem in list_problems(session, sources=False):
        suites.setdefault(problem.suite, []).append(problem)
    return suites


def _key_or_404(name: int | str) -> str:
    try:
        return problem_key(name)
    except ValueError as error:
        raise HTTPException(404, str(error)) from None


def problem_or_404(session: Session, name: int | str) -> NamedProblem:
    if problem := find_problem(session, key := _key_or_404(name)):
        return problem
    raise HTTPException(404, not_added(key))


def problem_with_boards(session: Session, name: int | str, sha256: str | None) -> NamedProblem:
    """Also one that was removed. With `sha256`, one of the references that the key has had."""
    key = _key_or_404(name)
    if versions := [each for each in versions_of(session, key) if sha256 in (None, each.sha256)]:
        return get_problem(session, max(versions, key=lambda each: (not each.replaced, each.id)).id)
    raise HTTPException(404, f"Problem {key} has had no such reference." if sha256 else not_added(key))


def problem_sent_to(session: Session, submission: Submission) -> NamedProblem | None:
    """None for a reference that came with the request."""
    return get_problem(session, submission.problem_id) if submission.problem_id else None
