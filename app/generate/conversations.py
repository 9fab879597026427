"""One conversation for each sample: a prompt, an answer, the judge's feedback, and so on."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from itertools import repeat
from queue import Empty, PriorityQueue, SimpleQueue
from typing import Any, Literal

from app.batch.engine import Graded
from app.batch.read.answers import answers_in
from app.batch.read.inputs import from_answer
from app.batch.read.items import Generation, Turn
from app.errors import UsageError
from app.generate.endpoint import Endpoint, Message, RequestFailed
from app.generate.response_log import Exchange, Position, ResponseLog
from app.prompts import Prompter
from app.report.summary import UNSCORED
from kerneljudge.result import Result, Verdict
from problems.named import NamedProblem

StopWhen = Literal["never", "correct", "ranked"]

_PATIENCE_SECONDS = 0.1
_FAILURES_IN_A_ROW = 20
"""After so many the endpoint is taken to be down, and the rest is left to the next run."""
_WRONG_SETUP = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_OF_ONE_REQUEST = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
"""Such as a conversation that has outgrown the model's context."""


@dataclass(frozen=True)
class Course:
    """What each problem gets."""

    samples: int
    turns: int
    stop_when: StopWhen
    system: str | None


@dataclass(order=True)
class _Conversation:
    place: int
    """Earlier problems go first, with their later turns: changing the problem costs the judge seconds."""
    problem: NamedProblem = field(compare=False)
    sample: int = field(compare=False)
    prompt: str = field(compare=False)
    """What the model is told next."""
    messages: list[Message] = field(compare=False)
    turn: int = field(default=1, compare=False)


class Conversations:
    """Input for the engine, which hands each result back through `follow`."""

    def __init__(
        self,
        problems: Sequence[NamedProblem],
        course: Course,
        prompter: Prompter,
        endpoint: Endpoint,
        log: ResponseLog,
        parallel: int,
    ) -> None:
        self._course, self._endpoint, self._log, self._parallel = course, endpoint, log, parallel
        self._open: dict[tuple[str, int], _Conversation] = {}
        self._to_ask: PriorityQueue[_Conversation] = PriorityQueue()
        self._answered: SimpleQueue[Generation | Exception] = SimpleQueue()
        self._counts, self._lock = Counter[str](), threading.Lock()
        self._ended = False
        self.notices: dict[str, None] = {}
        opening = [{"role": "system", "content": course.system}] if course.system else []
        for problem in problems:
            prompt = prompter.prompt(problem)
            for sample in range(course.samples):
                conversation = _Conversation(len(self._open), problem, sample, prompt, list(opening))
                self._open[problem.key, sample] = conversation
                self._to_ask.put(conversation)
        self._most_results = len(self._open) * course.turns

    @property
    def failed(self) -> int:
        return self._counts["failed"]

    def count(self) -> Iterator[bool]:
        return repeat(True, self._most_results)

    def progress(self) -> str:
        counts = self._counts
        kept = f" and {counts['kept']} from an earlier run" if counts["kept"] else ""
        tokens = f"{counts['prompt_tokens']:,} tokens in, {counts['completion_tokens']:,} out"
        return f"{counts['answers']} answers ({tokens}){kept}"

    def __iter__(self) -> Iterator[Generation | None]:
        for _ in range(min(self._parallel, len(self._open))):
            # Daemons, so that Ctrl-C does not wait for a model that thinks for minutes.
            threading.Thread(target=self._serve, daemon=True).start()
        while self._open:
            try:
                answered = self._answered.get(timeout=_PATIENCE_SECONDS)
            except Empty:
                yield None
                continue
            if isinstance(answered, Exception):
                raise answered
            yield answered

    def close(self) -> None:
        """No further request is sent."""
        self._ended = True

    def follow(self, graded: Graded) -> int:
        conversation = self._open[graded.problem.key, graded.sample]
        if conversation.turn == self._course.turns or self._is_final(graded.result):
            del self._open[graded.problem.key, graded.sample]
            return self._course.turns - conversation.turn
        conversation.turn += 1
        conversation.prompt = _next_prompt(graded.result)
        self._to_ask.put(conversation)
        return 0

    def _is_final(self, result: Result) -> bool:
        """Feedback that says nothing about the code is not worth another request."""
        reached = {"never": False, "correct": result.verdict is Verdict.CORRECT, "ranked": result.ranked}
        return reached[self._course.stop_when] or result.verdict in UNSCORED

    def _serve(self) -> None:
        while (conversation := self._to_ask.get()) and not self._ended:
            try:
                self._answered.put(self._take_turn(conversation))
            except Exception as error:
                self.close()
                self._answered.put(error)

    def _take_turn(self, conversation: _Conversation) -> Generation:
        problem, sample, number = conversation.problem, conversation.sample, conversation.turn
        turn = Turn(number, "") if self._course.turns > 1 else None
        source = f"{problem.key} sample {sample}" + (f" turn {number}" if turn else "")
        try:
            prompt, response = self._exchange(
                conversation, Position(problem.key, problem.sha256, sample, number)
            )
        except RequestFailed as error:
            self._add(failed=1)
            return Generation(source, problem, sample, "", failure=f"The request failed. {error}", turn=turn)
        (answer,) = answers_in(response) or []
        conversation.messages += [_said("user", prompt), _said("assistant", answer.text or "(no answer)")]
        return from_answer(
            Generation(source, problem, sample, "", turn=turn, metadata=_tokens(response)), answer
        )

    def _exchange(self, conversation: _Conversation, position: Position) -> Exchange:
        """A kept answer comes with the prompt that it got, even if today's feedback would differ."""
        if kept := self._log.get(position):
            self._add(kept=1)
            return kept
        if self._counts["given_up"]:
            raise RequestFailed(f"It was not sent, after {_FAILURES_IN_A_ROW} others had failed in a row.")
        try:
            response = self._endpoint.complete([*conversation.messages, _said("user", conversation.prompt)])
        except RequestFailed as error:
            if error.status in _WRONG_SETUP and not self._counts["answers"]:
                raise UsageError(f"Check --endpoint, --model and the key. {error}") from None
            self._add(in_a_row=error.status not in _OF_ONE_REQUEST)
            self._add(given_up=self._counts["in_a_row"] >= _FAILURES_IN_A_ROW)
            raise
        self._log.add(position, exchange := Exchange(conversation.prompt, response))
        self._add(answers=1, in_a_row=-self._counts["in_a_row"], **_tokens(response))
        return exchange

    def _add(self, **counts: int) -> None:
        with self._lock:
            self._counts.update(counts)


def _said(role: str, text: str) -> Message:
    return {"role": role, "content": text}


def _tokens(response: dict[str, Any]) -> dict[str, int]:
    usage = response["usage"] if isinstance(response.get("usage"), dict) else {}
    return {
        name: usage[name] for name in ("prompt_tokens", "completion_tokens") if type(usage.get(name)) is int
    }


def _next_prompt(result: Result) -> str:
    good = result.ranked or result.unranked_for in ("weak", "disturbed", "unobserved", "untimed")
    task = "Make it faster, and keep it correct." if good else "Try again."
    return f"{result.feedback}\n\n{task} End your answer with the whole script in one Python code block."
