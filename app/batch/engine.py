"""Feeds generations to a backend, each distinct script once, and hands on results as they arrive."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Protocol

from app.batch.backlog import Backlog, KeyedRequest
from app.batch.journal import Journal
from app.batch.numbering import Numbering
from app.batch.read.items import Generation, InputItem, Skipped, Unreadable
from app.batch.saved_failures import SavedFailures
from common.extract import NoScript, extract_script
from common.text import normalise
from kerneljudge.request import DeviceKind, GradeRequest
from kerneljudge.result import Result, Verdict, result_for
from problems.named import NamedProblem

Origin = Literal["graded", "identical", "resumed"]


@dataclass(frozen=True)
class GradingSetup:
    """A result is reused only under the same hardware, toolchain and rules."""

    device: DeviceKind
    hardware: tuple[str, ...]
    rules_version: int
    toolchains: tuple[dict[str, str], ...] = ()
    """The versions that each kind of builder has."""
    arch: str | None = None


class Backend(Protocol):
    keeps_scores: bool
    """It scores what it is sent, so it gets the samples that need no grading too."""

    @property
    def has_room(self) -> bool: ...

    @property
    def busy(self) -> bool: ...

    def add(self, keyed: KeyedRequest) -> None: ...

    def flush(self) -> None:
        """No more requests come for now."""

    def collect(self, wait: bool) -> Iterable[tuple[str, Result]]:
        """Keys and results of the requests that have finished. With `wait`, it may block for a while."""


@dataclass(frozen=True, slots=True)
class _Position:
    index: int
    source: str
    problem: NamedProblem
    sample: int
    turn: int | None
    metadata: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Graded:
    index: int
    """Its place among the generations, counted from 0."""
    problem: NamedProblem
    sample: int
    result: Result
    origin: Origin
    turn: int | None = None
    saved_failure: Path | None = None


class Engine:
    def __init__(
        self,
        backend: Backend,
        journal: Journal,
        options: GradeRequest,
        setup: GradingSetup,
        failures: SavedFailures | None = None,
    ) -> None:
        """`options` is a request whose problem and code are ignored."""
        self._backend, self._journal, self._options = backend, journal, options
        conditions = (setup.device, setup.hardware, setup.rules_version, setup.toolchains)
        self._conditions = json.dumps([conditions, options.model_dump(exclude={"problem", "code"})])
        self._backlog, self._failures = Backlog(), failures
        self._waiting: dict[str, list[_Position]] = {}
        self._graded: set[str] = set()
        self._texts: dict[str, str] = {}
        """The response that stands for each key that waits."""
        self.samples = Numbering()

    def run(self, items: Iterable[InputItem | None]) -> Iterator[Graded | Skipped | Unreadable]:
        """None among the items says that the next is not there yet, so nothing is held back for it."""
        index = 0
        for item in items:
            if item is None:
                yield from self._send(all_read=True)
                self._backend.flush()
            elif isinstance(item, Generation):
                turn = item.turn.number if item.turn else None
                sample = self.samples.take(item.problem.key, item.sample, item.turn)
                place = _Position(index, normalise(item.source), item.problem, sample, turn, item.metadata)
                yield from self._start(item, place)
                index += 1
                yield from self._send(all_read=False)
            else:
                yield item
        yield from self._send(all_read=True)
        while self._backend.busy:
            yield from self._collect(wait=True)

    def _start(self, generation: Generation, place: _Position) -> Iterator[Graded]:
        if failure := generation.failure:
            request = self._request(generation)
            failed = result_for(request, Verdict.INTERNAL_ERROR, failure, fault="generation")
            yield _graded(place, failed, "graded")
        elif generation.refusal:
            refused = result_for(self._request(generation), Verdict.INVALID, generation.refusal)
            yield _graded(place, refused, "graded")
            key = self._digest("refused", place.problem, f"{place.sample} {place.turn}")
            if key not in self._journal:
                self._for_the_scores(key, replace(generation, code=""), place)
        elif kept := self._kept(key := self._key(generation)):
            yield self._answer(key, place, kept, "identical" if key in self._graded else "resumed")
            if key in self._graded:
                self._for_the_scores(key, generation, place)
        elif key in self._waiting:
            self._waiting[key].append(place)
            # A server grades equal texts once, and knows nothing of equal scripts.
            self._for_the_scores(key, replace(generation, code=self._texts[key]), place)
        else:
            self._waiting[key], self._texts[key] = [place], generation.code
            self._queue(key, generation, place)

    def _for_the_scores(self, key: str, generation: Generation, place: _Position) -> None:
        if self._backend.keeps_scores:
            self._queue(key, generation, place)

    def _queue(self, key: str, generation: Generation, place: _Position) -> None:
        request = self._request(generation)
        if place.turn is None:
            self._backlog.put(KeyedRequest(key, place.sample, request))
        else:  # A trajectory's turns share a sample's number, and a server takes each number once.
            position = {"metadata": {"sample": place.sample, "turn": place.turn}}
            self._backlog.put(KeyedRequest(key, None, request.model_copy(update=position)))

    def _kept(self, key: str) -> Result | None:
        """A result that is disturbed, or lacks a failing call that is wanted, serves only its own run."""
        if key not in self._journal:
            return None
        result = self._journal.result(key)
        unsaved = self._failures and result.mismatch and not self._failures.find(key)
        return result if key in self._graded or not (_is_disturbed(result) or unsaved) else None

    def _request(self, generation: Generation) -> GradeRequest:
        return request_for(self._options, generation.problem, generation.code)

    def _send(self, all_read: bool) -> Iterator[Graded]:
        yield from self._collect(wait=False)
        while keyed := self._backlog.take(all_read):
            self._backend.add(keyed)
            yield from self._collect(wait=False)
            while not self._backend.has_room:
                yield from self._collect(wait=True)

    def _collect(self, wait: bool) -> Iterator[Graded]:
        for key, result in self._backend.collect(wait):
            yield from self._finish(key, result)

    def _finish(self, key: str, result: Result) -> Iterator[Graded]:
        # What says nothing about the script is not kept, so the next run tries again.
        if result.verdict is not Verdict.INTERNAL_ERROR and not self._kept(key):
            self._journal.add_result(key, result)
            self._graded.add(key)
        self._texts.pop(key, None)
        for number, place in enumerate(self._waiting.pop(key, [])):
            yield self._answer(key, place, result, "identical" if number else "graded")

    def _answer(self, key: str, place: _Position, result: Result, origin: Origin) -> Graded:
        graded = _graded(place, result, origin)
        return replace(graded, saved_failure=self._failures.find(key)) if self._failures else graded

    def _key(self, generation: Generation) -> str:
        """Responses that differ only outside their script share a key, and so a result."""
        problem = generation.problem
        text_key = self._digest("text", problem, generation.code)
        if key := self._journal.key_of(text_key):
            return key
        try:
            script = extract_script(generation.code, problem.reference, self._options.entry_point or "Model")
            key = self._digest("script", problem, script.rstrip())
        except NoScript as error:
            key = self._digest("no script", problem, str(error))
        self._journal.add_text(text_key, key)
        return key

    def _digest(self, kind: str, problem: NamedProblem, text: str) -> str:
        parts = (self._conditions, kind, problem.key, problem.sha256 or "", text)
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def request_for(options: GradeRequest, problem: NamedProblem, code: str) -> GradeRequest:
    reference = None if problem.on_server else problem.reference
    asked = {"problem": problem.key, "reference": reference, "code": code}
    return options.model_copy(update=asked | ({"size": "full"} if problem.sha256 else {}))


def _is_disturbed(result: Result) -> bool:
    timings = (result.timing, result.baseline_timing)
    return result.unranked_for == "disturbed" or any(each and each.disturbed for each in timings)


def _graded(place: _Position, result: Result, origin: Origin) -> Graded:
    own = {
        "source": place.source,
        "metadata": place.metadata or None,
        "problem_key": place.problem.key,
        "reference_sha256": result.reference_sha256 or place.problem.sha256,
    }
    return Graded(place.index, place.problem, place.sample, result.model_copy(update=own), origin, place.turn)
