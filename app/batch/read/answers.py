"""A model's text, from the shapes that chat APIs and their batch output files give it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from app.batch.read.items import BadRow, shown
from app.batch.read.names import plain
from kerneljudge.messages import text_in

_STOP_FIELDS = (
    "finishreason",
    "finishreasons",
    "stopreason",
    "stopreasons",
    "donereason",
    "incompletedetails",
)
_LENGTH_LIMITS = ("length", "maxtokens", "maxoutputtokens", "modellength", "modelcontextwindowexceeded")
_DEEPEST = 8


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    cut_off: bool = False


def says_cut_off(fields: Mapping[str, Any], place: int = -1) -> bool:
    """Whether a row, or part of a response, says that the model ran out of tokens. In a list, at `place`."""
    for name, value in fields.items():
        if plain(name) in _STOP_FIELDS:
            reason = value[min(place, len(value) - 1)] if isinstance(value, list) and value else value
            reason = reason.get("type") or reason.get("reason") if isinstance(reason, dict) else reason
            if isinstance(reason, str) and plain(reason[:40]) in _LENGTH_LIMITS:
                return True
        elif plain(name) in ("truncated", "istruncated") and str(value).lower() in ("true", "1", "1.0"):
            return True
    return False


def batch_response(row: Mapping[str, Any]) -> object | None:
    """The response in a line of OpenAI's, Anthropic's or Gemini's batch output. None for any other row."""
    if not row.keys() & {"custom_id", "key", "request"}:
        return None
    response, result = row.get("response"), row.get("result")
    if isinstance(result, dict) and "type" in result:
        if result["type"] != "succeeded":
            raise _failed(result.get("error") or result["type"])
        return result.get("message")
    if isinstance(response, dict) and "status_code" in response:
        if response["status_code"] != 200:
            raise _failed(response.get("body") or row.get("error") or response["status_code"])
        return response.get("body")
    if row.keys() <= {"id", "custom_id", "key", "request", "response", "error", "status", "processed_time"}:
        error = row.get("error") or row.get("status")
        if error and not response:
            raise _failed(error)
    return None


def answers_in(value: object) -> list[Answer] | None:
    """One for each choice of a response, and otherwise one. None if the value holds no text."""
    choices = [value]
    if isinstance(value, dict):
        several = value.get("choices") or value.get("candidates")
        choices = several if isinstance(several, list) else choices
    answers = []
    for choice in choices:
        cut_off = isinstance(choice, dict) and says_cut_off(choice)
        if (text := text_in(choice)) is None and not cut_off:
            return None
        answers.append(Answer(text or "", cut_off))
    return answers


def _failed(error: object) -> BadRow:
    for _ in range(_DEEPEST):
        if isinstance(error, dict):
            error = error.get("message") or error.get("error") or error.get("type") or error.get("code")
    return BadRow(f"the request to the model failed: {shown(error)}")
