"""Client and AsyncClient."""

from collections.abc import Iterable
from typing import TypedDict

import httpx
from typing_extensions import Self, Unpack  # For Python 3.10. It comes with pydantic.

from kerneljudge.client.api import Api
from kerneljudge.client.flows import Flows
from kerneljudge.client.transport import run, run_async
from kerneljudge.request import DeviceKind, GradeRequest, Precision, Size
from kerneljudge.result import Result
from kerneljudge.wire import Submitter

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_RETRIES = 7
DEFAULT_HTTP_TIMEOUT = 60.0
# Each waiting call holds a connection, so a cap would make the next call time out in the pool.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)


class Options(TypedDict, total=False):
    """The grading options of GradeRequest."""

    size: Size
    device: DeviceKind | None
    precision: Precision
    repair: bool
    timeout: float


class _Configured:
    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        key: str | None = None,
        require_gpu: bool = True,
        gpu: str | None = None,
        author: str | None = None,
        model: str | None = None,
        private: bool = False,
        retries: int = DEFAULT_RETRIES,
        http_timeout: float = DEFAULT_HTTP_TIMEOUT,
    ) -> None:
        """`key` defaults to KERNELJUDGE_KEY. With `require_gpu`, a job that names no device needs a GPU."""
        submitter = Submitter(author=author, model=model, private=private, gpu=gpu)
        self._flows = Flows(Api.at(url, key, retries, http_timeout), submitter, require_gpu)
        self._connect()

    def _connect(self) -> None:
        raise NotImplementedError


class Client(_Configured):
    """Grades submissions on a kerneljudge server. Threads may share one."""

    def _connect(self) -> None:
        self._http = httpx.Client(limits=_LIMITS)

    def prompt(self, problem: int, *, size: Size = "full", device: DeviceKind | None = None) -> str:
        """The problem's prompt, which names the server's hardware and toolchain."""
        return run(self._flows.prompt(problem, size, device), self._http)

    def submit(self, problem: int, code: str, **options: Unpack[Options]) -> str:
        """Queues a script or a raw response, and returns its id."""
        return run(self._flows.submit(GradeRequest(problem=problem, code=code, **options)), self._http)

    def wait(self, id: str, *, max_wait: float | None = None) -> Result:
        """The result of a submission. After WaitTimeout it may be waited for again."""
        return run(self._flows.wait(id, max_wait), self._http)

    def grade(
        self, problem: int, code: str, *, max_wait: float | None = None, **options: Unpack[Options]
    ) -> Result:
        """Submits and waits."""
        request = GradeRequest(problem=problem, code=code, **options)
        return run(self._flows.grade(request, max_wait), self._http)

    def grade_many(self, requests: Iterable[GradeRequest], *, max_wait: float | None = None) -> list[Result]:
        """Results in the order of the requests. After WaitTimeout the rest is cancelled."""
        return run(self._flows.grade_many(requests, max_wait), self._http)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient(_Configured):
    """Client for asyncio: the same methods, awaited."""

    def _connect(self) -> None:
        self._http = httpx.AsyncClient(limits=_LIMITS)

    async def prompt(self, problem: int, *, size: Size = "full", device: DeviceKind | None = None) -> str:
        return await run_async(self._flows.prompt(problem, size, device), self._http)

    async def submit(self, problem: int, code: str, **options: Unpack[Options]) -> str:
        request = GradeRequest(problem=problem, code=code, **options)
        return await run_async(self._flows.submit(request), self._http)

    async def wait(self, id: str, *, max_wait: float | None = None) -> Result:
        return await run_async(self._flows.wait(id, max_wait), self._http)

    async def grade(
        self, problem: int, code: str, *, max_wait: float | None = None, **options: Unpack[Options]
    ) -> Result:
        request = GradeRequest(problem=problem, code=code, **options)
        return await run_async(self._flows.grade(request, max_wait), self._http)

    async def grade_many(
        self, requests: Iterable[GradeRequest], *, max_wait: float | None = None
    ) -> list[Result]:
        return await run_async(self._flows.grade_many(requests, max_wait), self._http)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
