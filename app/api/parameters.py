"""Parameters that several routes share."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import partial
from typing import Annotated

from fastapi import Header, HTTPException, Query, Request
from pydantic import BeforeValidator, WithJsonSchema

from kerneljudge.request import well_formed
from kerneljudge.wire import MAX_PAGE, MAX_WAIT_SECONDS

_ALWAYS_ON = {"all": "true"}
"""It asks for what every list gives."""


def _moment(time_of_a_date: time, text: object) -> object:
    if not isinstance(text, str):
        return text
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time_of_a_date, UTC)
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("must be a date such as 2026-12-31, or a time such as 2026-12-31T18:00Z") from None


def _described(description: str) -> WithJsonSchema:
    forms = [{"type": "string", "format": form} for form in ("date", "date-time")]
    return WithJsonSchema({"anyOf": forms, "description": f"{description} In UTC, unless it has a zone."})


Since = Annotated[
    datetime | None, BeforeValidator(partial(_moment, time.min)), _described("Sent then or later.")
]
Until = Annotated[
    datetime | None, BeforeValidator(partial(_moment, time.max)), _described("Sent then or earlier.")
]
Id = Annotated[str | None, Query(pattern="^[0-9a-f]{16}$")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
IdempotencyKey = Annotated[
    str | None, Header(max_length=200, description="A repeat with the same value gets the same id.")
]
Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to hold the request open.")]


async def refuse_unknown_parameters(request: Request) -> None:
    """A filter that is ignored gives a wrong list that looks right."""
    given = Counter(
        name for name, value in request.query_params.multi_items() if _ALWAYS_ON.get(name) != value
    )
    if not given:
        return
    described = request.app.openapi()["paths"][request.scope["route"].path_format][request.method.lower()]
    known = [each["name"] for each in described.get("parameters", []) if each["in"] == "query"]
    for name, times in given.items():
        if name not in known:
            takes = f"This route takes {', '.join(known) or 'none'}."
            raise HTTPException(422, f"{well_formed(name[:60])}: There is no such parameter. {takes}")
        if times > 1:
            raise HTTPException(422, f"{name}: It is given {times} times, and takes one value.")
