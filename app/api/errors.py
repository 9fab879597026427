"""Every error leaves as {"detail": "a sentence"}, which never echoes the request's values."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import NoResultFound

from kerneljudge.request import well_formed
from kerneljudge.wire import Error
from store.database import UNAVAILABLE

FAULTS_SHOWN = 5
MEANINGS = {
    400: "The body is not JSON in UTF-8.",
    401: "A key is needed, or the key is wrong.",
    403: "The request came from another site, or the thing belongs to someone else.",
    404: "There is no such thing, or it is private.",
    408: "The body stopped arriving.",
    409: "The Idempotency-Key was used for a different request.",
    413: "Over a limit on size. Sending it again will not help.",
    422: "A field or parameter is wrong.",
    429: "Over one of the key's limits. See Retry-After.",
    503: "The database cannot be used. See Retry-After.",
}

log = logging.getLogger(__name__)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    # Spelt out, since FastAPI would give a plain-text route's errors its media type too.
    content = {"application/json": {"schema": Error.model_json_schema()}}
    return {status: {"content": content, "description": MEANINGS[status]} for status in statuses}


def explain(faults: Sequence[Mapping[str, Any]]) -> str:
    """Words pydantic's errors."""
    sentences = [_explain_one(fault) for fault in faults[:FAULTS_SHOWN]]
    if len(faults) > FAULTS_SHOWN:
        sentences.append(f"And {len(faults) - FAULTS_SHOWN} more.")
    return well_formed(" ".join(sentences))


def _explain_one(fault: Mapping[str, Any]) -> str:
    place = list(fault["loc"])
    if fault["type"] == "json_invalid":
        return f"The body is not JSON: {fault['ctx']['error']} at character {place[-1]}."
    if place == ["body"] and fault["type"] != "value_error":
        return "The body must be a JSON object, sent with Content-Type: application/json."
    if place[:1] in (["body"], ["query"], ["path"], ["header"]):
        del place[0]
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in place)
    sentence = f"{fault['msg'].removeprefix('Value error, ').removesuffix('.')}."
    return f"{name.removeprefix('.')}: {sentence}" if name else sentence


async def _invalid(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    return JSONResponse({"detail": explain(error.errors())}, 422)


async def _unavailable(request: Request, error: Exception) -> JSONResponse:
    log.warning("The database failed: %s", getattr(error, "orig", error))
    detail = "The database is down, full, locked or overloaded. Try again shortly."
    return JSONResponse({"detail": detail}, 503, {"Retry-After": "2"})


async def _pruned(request: Request, error: Exception) -> JSONResponse:
    log.warning("A row went missing", exc_info=error)
    return JSONResponse({"detail": "It was removed while it was being read."}, 404)


def install(api: FastAPI) -> None:
    api.add_exception_handler(RequestValidationError, _invalid)
    api.add_exception_handler(NoResultFound, _pruned)
    for kind in UNAVAILABLE:
        api.add_exception_handler(kind, _unavailable)
