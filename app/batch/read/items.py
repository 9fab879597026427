"""What reading the input yields."""

from dataclasses import dataclass, field
from typing import Any

from problems.named import NamedProblem


class BadRow(ValueError):
    """One row, or one script's name, cannot be read. The message says why."""


@dataclass(frozen=True, slots=True)
class Turn:
    number: int
    trajectory: str
    """Whatever the row says that tells its trajectory from the others of its problem."""


@dataclass(frozen=True, slots=True)
class Generation:
    source: str
    problem: NamedProblem
    sample: int | None
    code: str
    refusal: str | None = None
    """Why this is `invalid` without being graded: it is binary, too long or was stopped."""
    turn: Turn | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    failure: str | None = None
    """Why the request to the model failed. It is not graded, and is not held against the model."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """Not asked for or not known, and so no failure."""

    reason: str
    unknown_key: str | None = None
    other_key: str | None = field(default=None, compare=False)
    """Its problem, where that was not asked for."""


@dataclass(frozen=True, slots=True)
class Unreadable:
    source: str
    reason: str


InputItem = Generation | Skipped | Unreadable


def shown(value: object) -> str:
    """A cell, short enough for a message."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    return repr(value[:60] if isinstance(value, str | bytes) else value)
