"""Requests that wait to be sent, kept so that one problem's go together: changing it costs seconds."""

from collections import deque
from dataclasses import dataclass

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
        self._waiting: dict[object, deque[KeyedRequest]] = {}
        self._current: object = None
        self._requests = self._characters = 0

    def put(self, keyed: KeyedRequest) -> None:
        problem = keyed.request.reference or keyed.request.problem
        self._current = self._current or problem
        self._waiting.setdefault(problem, deque()).append(keyed)
        self._requests += 1
        self._characters += len(keyed.request.code)

    def take(self, all_read: bool) -> KeyedRequest | None:
        """It goes on to the next problem only when no more can be read ahead."""
        if self._current not in self._waiting:
            full = self._requests >= _MOST_REQUESTS or self._characters >= _MOST_CHARACTERS
            if not (self._waiting and (all_read or full)):
                return None
            self._current = next(iter(self._waiting))
        keyed = self._waiting[self._current].popleft()
        if not self._waiting[self._current]:
            del self._waiting[self._current]
        self._requests -= 1
        self._characters -= len(keyed.request.code)
        return keyed
