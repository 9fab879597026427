"""What the routes that take work, and those that wait for it, have in common."""

from typing import Annotated

from fastapi import Header, Query

from kerneljudge.wire import MAX_WAIT_SECONDS

IdempotencyKey = Annotated[
    str | None, Header(max_length=200, description="A repeat with the same value gets the same id.")
]
Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to hold the request open.")]
