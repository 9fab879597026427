"""What a key let someone see must not outlast the key, in a browser's history or anywhere else."""

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.context import KEY_COOKIE


class CacheControl:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        has_key = "authorization" in request.headers or KEY_COOKIE in request.cookies
        # A public answer is checked again each time, since its owner can make it private.
        rule = "no-store" if has_key and not scope["path"].startswith("/static/") else "private, no-cache"

        async def send_with_rule(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Cache-Control"] = rule
            await send(message)

        return await self._app(scope, receive, send_with_rule)
