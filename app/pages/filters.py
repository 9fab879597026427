"""What the filters of the lists have in common."""

from difflib import get_close_matches
from typing import Any

from fastapi import Request
from pydantic import BaseModel, ConfigDict, model_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.api.parameters import Since, Until
from store.access import Caller, visible_to
from store.leaderboard.tables import Standing
from store.tables import Submission

PAGE_ROWS = 50
NAMES_SEARCHED = 20_000
NAMES_OFFERED = 8


def _without_blanks(fields: dict[str, Any]) -> dict[str, str]:
    """A form sends its empty fields too, and a pasted name often ends in a space."""
    return {name: value.strip() for name, value in fields.items() if value and value.strip()}


class ListFilters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    author: str | None = None
    model: str | None = None
    since: Since = None
    until: Until = None
    before: str | None = None

    _clean = model_validator(mode="before")(_without_blanks)


def as_typed(request: Request) -> dict[str, str]:
    """The filters, for the form and for links."""
    return _without_blanks(dict(request.query_params, before=""))


def similar_names(session: Session, caller: Caller, kind: str, name: str | None) -> list[str]:
    """Models or authors that `name` may have meant, from the standings and the latest submissions."""
    if not name:
        return []
    latest = select(getattr(Submission, kind)).where(visible_to(caller)).order_by(Submission.seq.desc())
    known = select(latest.limit(NAMES_SEARCHED).subquery()).union(select(Standing.name).filter_by(kind=kind))
    names = {each: each.casefold() for each in sorted(filter(None, session.scalars(known)))}
    if name in names:
        return []
    close = get_close_matches(name.casefold()[:100], names.values(), NAMES_OFFERED, cutoff=0.75)
    found = [each for each, plain in names.items() if name.casefold() in plain or plain in close]
    return found[:NAMES_OFFERED]


def hints(session: Session, caller: Caller, filters: ListFilters) -> dict[str, list[str]]:
    return {
        kind: similar_names(session, caller, kind, getattr(filters, kind)) for kind in ("model", "author")
    }
