"""Parses a body at a bounded cost, and off the event loop, so that others are answered meanwhile."""

import asyncio
import json
import math
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from functools import partial
from typing import Any, TypeVar

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData
from starlette.types import Message

from app.api.context import caller_of_request
from app.api.errors import explain
from app.api.intake import require_key
from app.api.request_checks import body_limit
from kerneljudge.json_size import count_values
from kerneljudge.wire import MAX_BODY_BYTES, MAX_BODY_VALUES

MAX_FIELDS = 4096
"""More than fit in `metadata`. Pydantic words an error for each field that it does not know."""
_PARSED_AT_ONCE_BYTES = 32 << 10
_bearer = HTTPBearer(auto_error=False)

T = TypeVar("T")


class JsonRoute(APIRoute):
    """Looks at the key before it reads the body, which FastAPI does the other way round."""

    @staticmethod
    async def key_of(request: Request) -> HTTPAuthorizationCredentials | None:
        return await _bearer(request)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_within_bounds(request: Request) -> Response:
            if self.body_field is None:
                return await handle(request)
            service = request.app.state.service
            require_key(service, await caller_of_request(request, service, await self.key_of(request)))
            size = min(float(request.headers.get("content-length", math.inf)), body_limit(request.url.path))
            # A body that waits here stays with its sender.
            async with service.large_bodies if size > MAX_BODY_BYTES else nullcontext():
                return await handle(_JsonRequest(request, self.body_field.field_info.annotation))

        return handle_within_bounds


class _JsonRequest(Request):
    """Hands FastAPI a finished model, which it would otherwise validate on the event loop."""

    def __init__(self, request: Request, shape: Any) -> None:
        super().__init__(request.scope, request.receive)
        self._shape = shape

    async def json(self) -> BaseModel:
        body = await self.body()
        parse = partial(_parse, body, self._shape)
        return parse() if len(body) <= _PARSED_AT_ONCE_BYTES else await _in_turn(self, parse)


async def read_form(request: Request, **limits: int) -> FormData:
    """The caller closes it."""
    body = await request.body()

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    async def parse() -> FormData:
        return await Request(request.scope, receive).form(**limits)

    return await _in_turn(request, lambda: asyncio.run(parse()))


async def _in_turn(request: Request, parse: Callable[[], T]) -> T:
    """Python runs one thread at a time, so parsing several bodies at once would only take more memory."""
    async with request.app.state.service.parsing:
        return await run_in_threadpool(parse)


def _parse(body: bytes, shape: type[BaseModel]) -> BaseModel:
    try:
        return shape.model_validate(_loads(body))
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False, include_context=False)
    raise HTTPException(422, explain([{**fault, "loc": ("body", *fault["loc"])} for fault in faults]))


def _loads(body: bytes) -> object:
    text = body.decode(json.detect_encoding(body), "surrogatepass")
    if count_values(text) > MAX_BODY_VALUES:
        raise HTTPException(413, f"The body is over the limit of {MAX_BODY_VALUES:,} JSON values.")
    # Other threads get to run only while Python code does, which is why the numbers have a hook too.
    return json.loads(text, object_hook=_of_few_fields, parse_int=lambda digits: int(digits))


def _of_few_fields(fields: dict[str, object]) -> dict[str, object]:
    if len(fields) > MAX_FIELDS:
        raise HTTPException(413, f"An object in the body is over the limit of {MAX_FIELDS:,} fields.")
    return fields
