"""The server's routes as flows, with retries."""

import math
import os
import random
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from urllib.parse import quote

import httpx
from pydantic import RootModel, ValidationError

from kerneljudge.client.parsing import Body, parse
from kerneljudge.client.transport import Flow
from kerneljudge.errors import ClientError, Refused, Unavailable, WaitTimeout
from kerneljudge.problem_keys import problem_key
from kerneljudge.wire import (
    MAX_PAGE,
    Accepted,
    BatchRequest,
    BatchView,
    Error,
    ProblemView,
    SubmissionRequest,
    SubmissionView,
    WorkersView,
)

POLL_SECONDS = 25.0
_RETRIED = (408, 429, 500, 502, 503, 504)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0
_GRACE_SECONDS = 2.0
"""What a request may take beyond max_wait, so that a poll that ends on time is still heard."""


@dataclass(frozen=True)
class Api:
    url: str
    key: str | None
    retries: int
    http_timeout: float
    deadline: float = math.inf
    """On the monotonic clock."""

    @classmethod
    def at(cls, url: str, key: str | None, retries: int, http_timeout: float) -> "Api":
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise ValueError(f"{url!r} is not a server's address: {error}") from None
        if address.scheme not in ("http", "https") or not address.host:
            raise ValueError(f"{url!r} is not a server's address, such as http://127.0.0.1:8000.")
        key = (key or os.environ.get("KERNELJUDGE_KEY") or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError("The key has characters that no key has.")
        return cls(str(address).rstrip("/"), key or None, retries, http_timeout)

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.deadline - time.monotonic())

    def workers(self) -> Flow[WorkersView]:
        return self._read(WorkersView, (yield from self._send("GET", "/v1/workers")))

    def problems(self, suite: str | None) -> Flow[list[ProblemView]]:
        reply = yield from self._send("GET", "/v1/problems", {"suite": suite})
        return self._read(RootModel[list[ProblemView]], reply).root

    def prompt(self, problem: int | str, query: Mapping[str, object]) -> Flow[str]:
        name = problem_key(problem) if isinstance(problem, str) else f"{problem:d}"
        return (yield from self._send("GET", f"/v1/problems/{name}/prompt", query)).text

    def post(self, body: SubmissionRequest | BatchRequest, idempotency_key: str | None = None) -> Flow[str]:
        path = "/v1/batches" if isinstance(body, BatchRequest) else "/v1/submissions"
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex, "Content-Type": "application/json"}
        content = body.model_dump_json(exclude_defaults=True).encode()
        return self._read(Accepted, (yield from self._send("POST", path, None, headers, content))).id

    def submission(self, id: str) -> Flow[SubmissionView]:
        wait = min(POLL_SECONDS, self.seconds_left)
        return self._read(SubmissionView, (yield from self._send("GET", _submission_path(id), wait=wait)))

    def cancel_submission(self, id: str) -> Flow[SubmissionView]:
        return self._read(SubmissionView, (yield from self._send("DELETE", _submission_path(id))))

    def batch(self, batch: str, offset: int) -> Flow[BatchView]:
        """A page of the batch's submissions in input order, finished or not."""
        query = {"offset": offset, "limit": MAX_PAGE, "scores": "false"}
        return self._read(
            BatchView, (yield from self._send("GET", f"/v1/batches/{quote(batch, safe='')}", query))
        )

    def finished(self, batch: str, after: int, wait: float = POLL_SECONDS) -> Flow[BatchView]:
        """The batch's next results in the order of their finishing, waiting for one."""
        query = {"after": after, "limit": MAX_PAGE}
        reply = yield from self._send("GET", f"/v1/batches/{batch}", query, wait=min(wait, self.seconds_left))
        return self._read(BatchView, reply)

    def cancel(self, batch: str) -> Flow[None]:
        """One try: whoever cancels is already giving up, and has a better error to report."""
        yield self._request("POST", f"/v1/batches/{batch}/cancel", {}, {}, None, _GRACE_SECONDS)

    def _send(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        content: bytes | None = None,
        wait: float = 0,
    ) -> Flow[httpx.Response]:
        attempt = 0
        while True:
            wait = min(wait, self.seconds_left)
            asked = {**(query or {}), "wait": f"{wait:.3f}" if wait else None}
            seconds = min(self.http_timeout + wait, self.seconds_left + _GRACE_SECONDS)
            reply = yield self._request(method, path, asked, headers or {}, content, seconds)
            pause = min(_FIRST_PAUSE * 2 ** min(attempt, 10), _LONGEST_PAUSE) * random.uniform(0.75, 1)
            if not isinstance(reply, httpx.Response):
                trouble = f"{type(reply).__name__}: {reply}"
            elif reply.is_success:
                return reply
            elif reply.status_code in _RETRIED:
                trouble, pause = _detail(reply), max(pause, _retry_after(reply))
            else:
                raise Refused(_detail(reply), reply.status_code)
            if pause > self.seconds_left:
                raise WaitTimeout(f"max_wait left no time to try {self._shown} again. {trouble}")
            if (attempt := attempt + 1) > self.retries:
                raise Unavailable(f"No answer from {self._shown} after {attempt} tries. {trouble}")
            yield pause

    def _request(
        self,
        method: str,
        path: str,
        query: Mapping[str, object],
        headers: Mapping[str, str],
        content: bytes | None,
        seconds: float,
    ) -> httpx.Request:
        return httpx.Request(
            method,
            self.url + path,
            params={name: str(value) for name, value in query.items() if value is not None},
            headers={**headers, **({"Authorization": f"Bearer {self.key}"} if self.key else {})},
            content=content,
            extensions={"timeout": httpx.Timeout(seconds).as_dict()},
        )

    def _read(self, shape: type[Body], reply: httpx.Response) -> Body:
        try:
            return parse(shape, reply.content)
        except ValidationError as error:
            raise ClientError(f"{self._shown} does not answer as a kerneljudge server does.") from error

    @property
    def _shown(self) -> str:
        return str(httpx.URL(self.url).copy_with(userinfo=b""))


def _submission_path(id: str) -> str:
    return f"/v1/submissions/{quote(id, safe='')}"


def _detail(reply: httpx.Response) -> str:
    try:
        detail = Error.model_validate_json(reply.content).detail
    except ValidationError:
        detail = (
            f"moved to {reply.headers['Location']}" if reply.has_redirect_location else reply.reason_phrase
        )
    return f"HTTP {reply.status_code}: {detail}"


def _retry_after(reply: httpx.Response) -> float:
    value = reply.headers.get("Retry-After", "").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return float(value)
    try:
        return parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
