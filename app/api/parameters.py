"""What the routes that take work, and those that wait for it, have in common."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Header, Query, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from app.api.context import caller_of_request
from app.api.intake import require_key
from kerneljudge.wire import MAX_WAIT_SECONDS

IdempotencyKey = Annotated[
    str | None, Header(max_length=200, description="A repeat with the same value gets the same id.")
]
Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to hold the request open.")]


class KeyBeforeBody(APIRoute):
    """FastAPI reads a body before it looks at the key, so a stranger could make it parse 64 MiB."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        bearer = HTTPBearer(auto_error=False)

        async def check_then_handle(request: Request) -> Response:
            service = request.app.state.service
            if request.method == "POST" and service.keys_required:
                require_key(service, await caller_of_request(request, service, await bearer(request)))
            return await handle(request)

        return check_then_handle
