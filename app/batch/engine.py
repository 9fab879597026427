"""Feeds generations to a backend, each distinct script once, and hands on results as they arrive."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from typing import Literal, Protocol

from app.batch.journal import Journal
from app.batch.read.items import Generation, InputItem, Skipped, Unreadable
from kerneljudge.extract import NoScript, extract_script
from kerneljudge.request import DeviceKind, GradeRequest
from kerneljudge.result import Result, Verdict
from kerneljudge.sample_numbers import SampleNumbers
from kerneljudge.text import normalise

Origin = Literal["graded", "identical", "resumed"]


@dataclass(frozen=True)
class GradingSetup:
    """A result is reused only under the same hardware and rules."""

    device: DeviceKind
    hardware: tuple[str, ...]
    rules_version: int


@dataclass(frozen=True, slots=True)
class KeyedRequest:
    key: str
    sample: int
    request: GradeRequest


class Backend(Protocol):
    @property
    def has_room(self) -> bool: ...

    def add(self, keyed: KeyedRequest) -> None: ...

    def collect(self, wait: bool) -> Iterable[tuple[str, Result]]:
        """Keys and results of the requests that have finished. With `wait`, it may block for a while."""


@dataclass(frozen=True, slots=True)
class _Position:
    index: int
    source: str
    sample: int


@dataclass(frozen=True, slots=True)
class Graded:
    index: int
    """Its place among the generations, counted from 0."""
    sample: int
    result: Result
    origin: Origin


class Engine:
    def __init__(
        self, backend: Backend, journal: Journal, options: GradeRequest, setup: GradingSetup
    ) -> None:
        """`options` is a request whose problem and code are ignored."""
        self._backend, self._journal, self._options = backend, journal, options
        self._conditions = json.dumps([astuple(setup), options.model_dump(exclude={"problem", "code"})])
        self._waiting: dict[str, list[_Position]] = {}
        self._graded: set[str] = set()
        self.samples = SampleNumbers()

    def run(self, items: Iterable[InputItem]) -> Iterator[Graded | Skipped | Unreadable]:
        index = 0
        for item in items:
            if not isinstance(item, Generation):
                yield item
                continue
            sample = self.samples.take(item.problem, item.sample)
            yield from self._start(item, _Position(index, normalise(item.source), sample))
            index += 1
            yield from self._collect(wait=False)
            while not self._backend.has_room:
                yield from self._collect(wait=True)
        while self._waiting:
            yield from self._collect(wait=True)

    def _start(self, generation: Generation, place: _Position) -> Iterator[Graded]:
        problem, size = generation.problem, self._options.size
        if generation.refusal:
            refused = Result(verdict=Verdict.INVALID, message=generation.refusal, problem=problem, size=size)
            yield _graded(place, refused, "graded")
        elif (key := self._key(generation)) in self._journal:
            yield _graded(place, self._journal.result(key), "identical" if key in self._graded else "resumed")
        elif key in self._waiting:
            self._waiting[key].append(place)
        else:
            self._waiting[key] = [place]
            request = self._options.model_copy(update={"problem": problem, "code": generation.code})
            self._backend.add(KeyedRequest(key, place.sample, request))

    def _collect(self, wait: bool) -> Iterator[Graded]:
        for key, result in self._backend.collect(wait):
            # Our own failure is not kept, so the next run tries again.
            if result.verdict is not Verdict.INTERNAL_ERROR and key not in self._journal:
                self._journal.add_result(key, result)
                self._graded.add(key)
            for number, place in enumerate(self._waiting.pop(key, [])):
                yield _graded(place, result, "identical" if number else "graded")

    def _key(self, generation: Generation) -> str:
        """Responses that differ only outside their script share a key, and so a result."""
        text_key = self._digest("text", generation.problem, generation.code)
        if key := self._journal.key_of(text_key):
            return key
        try:
            key = self._digest("script", generation.problem, extract_script(generation.code).rstrip())
        except NoScript as error:
            key = self._digest("no script", generation.problem, str(error))
        self._journal.add_text(text_key, key)
        return key

    def _digest(self, kind: str, problem: int, text: str) -> str:
        return hashlib.sha256(f"{self._conditions}\0{kind}\0{problem}\0{text}".encode()).hexdigest()[:32]


def _graded(place: _Position, result: Result, origin: Origin) -> Graded:
    return Graded(place.index, place.sample, result.model_copy(update={"source": place.source}), origin)
