"""Requests that wait to be sent, kept so that one problem's go together: changing it costs seconds."""

from dataclasses import dataclass

from common.same_problem import ProblemQueue, Streak, problem_digest
from kerneljudge.request import GradeRequest

_MOST_REQUESTS = 10_000
_MOST_CHARACTERS = 64 << 20


@dataclass(frozen=True, slots=True)
class KeyedRequest:
    key: str
    sample: int | None
    request: GradeRequest


class Backlog:
    def __init__(self) -> None:
        self._waiting: ProblemQueue[KeyedRequest] = ProblemQueue()
        # All of it belongs to one run, so nothing needs to go in its turn.
        self._streak = Streak(bounded=False)
        self._characters = 0

    def put(self, keyed: KeyedRequest) -> None:
        self._waiting.put(problem_digest(keyed.request), keyed)
        self._characters += len(keyed.request.code)

    def take(self, all_read: bool) -> KeyedRequest | None:
        """It goes on to the next problem only when no more can be read ahead."""
        stays = self._streak.problem is None or self._waiting.holds(self._streak.problem)
        full = len(self._waiting) >= _MOST_REQUESTS or self._characters >= _MOST_CHARACTERS
        if not (self._waiting and (stays or all_read or full)):
            return None
        keyed = self._waiting.take(self._streak)
        self._characters -= len(keyed.request.code)
        return keyed
