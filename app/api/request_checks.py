"""Refusals that come before any route: requests from other sites, and bodies too large or too slow."""

import asyncio
import ipaddress
import re
import time

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kerneljudge.wire import MAX_BATCH_BODY_BYTES, MAX_BODY_BYTES

MAX_FORM_BYTES = 4 << 20
"""A form's encoding can triple its text."""
MAX_OTHER_BYTES = 64 << 10
STALL_SECONDS = 30.0
SLOWEST_BYTES_PER_SECOND = 32 << 10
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
    if path.startswith(("/v1/", "/kernelgym/")):
        return MAX_BODY_BYTES
    return MAX_FORM_BYTES if path == "/submit" else MAX_OTHER_BYTES


class _Upload:
    """Ends a body that passes its limit, or falls STALL_SECONDS behind the slowest rate."""

    def __init__(self, receive: Receive, limit: int) -> None:
        self._receive, self.limit = receive, limit
        self._received = 0
        self._patience: float | None = STALL_SECONDS
        """None once the body is whole, since the next message is then the disconnect."""

    @property
    def too_large(self) -> str:
        limit = f"{self.limit >> 20} MiB" if self.limit >> 20 else f"{self.limit >> 10} KiB"
        return f"The body is over the limit of {limit}."

    async def receive(self) -> Message:
        if self._patience is None:
            return await self._receive()
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._patience):
                message = await self._receive()
        except TimeoutError:
            raise HTTPException(408, "The body stopped arriving.", {"Connection": "close"}) from None
        size = len(message.get("body", b""))
        self._received += size
        if self._received > self.limit:
            raise HTTPException(413, self.too_large)
        left = self._patience - (time.monotonic() - started) + size / SLOWEST_BYTES_PER_SECOND
        self._patience = min(left, STALL_SECONDS) if message.get("more_body") else None
        return message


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

        upload = _Upload(receive, body_limit(scope["path"]))
        if int(headers.get("content-length", 0)) > upload.limit:
            return await JSONResponse({"detail": upload.too_large}, 413)(scope, receive, send)

        async def send_unsniffable(message: Message) -> None:
            if message["type"] == "http.response.start" and scope["path"].startswith("/v1/"):
                message["headers"] = [*message.get("headers", []), (b"x-content-type-options", b"nosniff")]
            await send(message)

        return await self._app(scope, upload.receive, send_unsniffable)
