"""What reading the input yields."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Generation:
    source: str
    problem: int
    sample: int | None
    code: str
    refusal: str | None = None
    """Why this is `invalid` without being graded: it is binary, or too long."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """Not for this judge, and so no failure."""

    reason: str


@dataclass(frozen=True, slots=True)
class Unreadable:
    source: str
    reason: str


InputItem = Generation | Skipped | Unreadable
