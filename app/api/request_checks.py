"""Refusals that come before any route: requests from other sites, and bodies that are too large."""

import ipaddress
import re

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kerneljudge.wire import MAX_BATCH_BODY_BYTES, MAX_BODY_BYTES

MAX_FORM_BYTES = 4 << 20
"""A form's encoding can triple its text."""
READING = ("GET", "HEAD")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def cross_site_fault(method: str, headers: Headers, *, keyless: bool) -> str | None:
    """A keyless server trusts whoever reaches it, and a page in the user's browser can reach it."""
    host = headers.get("host", "")
    if keyless and not is_loopback(re.sub(r":\d+$", "", host)):
        # The name may be another site's, pointed at this machine.
        return "Without keys this server answers only to localhost. See KERNELJUDGE_REQUIRE_KEYS."
    if site := headers.get("sec-fetch-site"):
        foreign = site not in ("same-origin", "none")
    else:
        foreign = "origin" in headers and headers["origin"].partition("://")[2].lower() != host.lower()
    following_link = headers.get("sec-fetch-dest") == "document"
    if foreign and (method not in READING or (keyless and not following_link)):
        return "Requests from pages on other sites are refused."
    return None


def body_limit(path: str) -> int:
    if path == "/v1/batches":
        return MAX_BATCH_BODY_BYTES
    return MAX_BODY_BYTES if path.startswith("/v1/") else MAX_FORM_BYTES


class RequestChecks:
    def __init__(self, app: ASGIApp, *, keyless: bool) -> None:
        self._app = app
        self._keyless = keyless

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        if fault := cross_site_fault(scope["method"], headers, keyless=self._keyless):
            return await JSONResponse({"detail": fault}, 403)(scope, receive, send)

        left = body_limit(scope["path"])
        too_large = f"The body is over the limit of {left >> 20} MiB."
        if int(headers.get("content-length", 0)) > left:
            return await JSONResponse({"detail": too_large}, 413)(scope, receive, send)

        async def receive_within_limit() -> Message:
            nonlocal left
            message = await receive()
            left -= len(message.get("body", b""))
            if left < 0:
                raise HTTPException(413, too_large)
            return message

        async def send_unsniffable(message: Message) -> None:
            if message["type"] == "http.response.start" and scope["path"].startswith("/v1/"):
                message["headers"] = [*message.get("headers", []), (b"x-content-type-options", b"nosniff")]
            await send(message)

        return await self._app(scope, receive_within_limit, send_unsniffable)
