"""Why a generation ended, where it was not with the model's finished answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from app.batch.read.items import shown
from app.batch.read.names import plain

_REASON_FIELDS = ("finishreason", "donereason", "incompletedetails", "stopreason")
"""The first that is filled decides: beside finish_reason, vLLM's stop_reason is the text that ended it."""
_FINISHED = ("stop", "endturn", "stopsequence", "eos", "eostoken", "complete", "completed", "finished")
_LENGTH_LIMITS = (
    *("length", "maxtokens", "maxoutputtokens", "maxnewtokens", "modellength", "contextlength"),
    "modelcontextwindowexceeded",
)
_INTERRUPTIONS = (
    *("contentfilter", "contentfiltered", "refusal", "safety", "recitation", "blocklist", "spii"),
    *("prohibitedcontent", "guardrailintervened", "pauseturn", "repetition"),
)
_FAILURES = (
    *("abort", "aborted", "error", "failed", "cancelled", "canceled", "timeout"),
    *("insufficientsystemresource", "networkerror"),
)
_DEEPEST = 8


@dataclass(frozen=True, slots=True)
class Stop:
    message: str
    failed: bool = False
    """The service that ran the model is to blame."""


CUT_OFF = Stop("The response was cut off at the length limit.")
REFUSED = Stop("The model refused to answer.")


def failed_request(error: object) -> Stop:
    for _ in range(_DEEPEST):
        if isinstance(error, dict):
            error = error.get("message") or error.get("error") or error.get("type") or error.get("code")
    return Stop(f"The request to the model failed: {shown(error)}.", failed=True)


def stop_in_row(fields: Mapping[str, Any], place: int = -1) -> Stop | None:
    """A harness may have reasons of its own, so only the APIs' count. In a list of reasons, at `place`."""
    if any(plain(name) in ("truncated", "istruncated") and _is_true(cell) for name, cell in fields.items()):
        return CUT_OFF
    reason = _reason(fields, place)
    return _stop_for(reason) if plain(reason) in (*_LENGTH_LIMITS, *_INTERRUPTIONS, *_FAILURES) else None


def stop_in_response(response: Mapping[str, Any]) -> Stop | None:
    """Of an API's response, or of one of its choices. Whatever reason is not a finish is a stop."""
    message, feedback = response.get("message"), response.get("promptFeedback")
    if response.get("error"):
        return failed_request(response["error"])
    if isinstance(feedback, dict) and feedback.get("blockReason"):
        return failed_request(f"the prompt was blocked for {feedback['blockReason']}")
    if response.get("refusal") or (isinstance(message, dict) and message.get("refusal")):
        return REFUSED
    reason = _reason(response) or (response.get("status") if response.get("object") == "response" else "")
    return _stop_for(str(reason)) if reason and plain(str(reason)) not in _FINISHED else stop_in_row(response)


def _stop_for(reason: str) -> Stop:
    if plain(reason) in _LENGTH_LIMITS:
        return CUT_OFF
    if plain(reason) in _FAILURES:
        return failed_request(reason)
    return Stop(f"The response was stopped before its end, for the reason {shown(reason)}.")


def _reason(fields: Mapping[str, Any], place: int = -1) -> str:
    cells = {plain(name): cell for name, cell in fields.items() if cell}
    for name in _REASON_FIELDS:
        reason = cells.get(name) or cells.get(f"{name}s")
        reason = reason[min(place, len(reason) - 1)] if isinstance(reason, list) else reason
        reason = reason.get("type") or reason.get("reason") if isinstance(reason, dict) else reason
        if isinstance(reason, str) and reason.strip():
            return reason[:60]
    return ""


def _is_true(cell: object) -> bool:
    return str(cell).lower() in ("true", "1", "1.0")
