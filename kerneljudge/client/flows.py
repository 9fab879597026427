"""What the clients do, as flows."""

import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kerneljudge.client.api import POLL_SECONDS, Api
from kerneljudge.client.transport import Flow
from kerneljudge.errors import ClientError, NoWorker, WaitTimeout
from kerneljudge.request import TOO_LONG, DeviceKind, GradeRequest, Size, is_too_long
from kerneljudge.result import Result, Verdict
from kerneljudge.wire import (
    MAX_BATCH_BODY_BYTES,
    MAX_BATCH_ITEMS,
    BatchItem,
    BatchRequest,
    SubmissionRequest,
    Submitter,
    WorkersView,
    names_gpu,
)

logger = logging.getLogger("kerneljudge.client")

WORKER_PATIENCE_SECONDS = 300
_ENVELOPE_BYTES = 1 << 16


def hardware_of(view: WorkersView, device: DeviceKind, gpu: str | None) -> list[str]:
    """The models of that kind of device that live workers hold."""
    names = {w.hardware for w in view.workers if w.role == "run" and w.device == device and w.hardware}
    return sorted(name for name in names if not gpu or device == "cpu" or names_gpu(gpu, name))


class WorkerWatch:
    """Gives a server time to replace a worker, but does not wait in silence or for ever."""

    def __init__(self) -> None:
        self._since: float | None = None

    def see(self, waiting_for: str | None) -> None:
        if waiting_for is None:
            self._since = None
        elif self._since is None:
            self._since = time.monotonic()
            logger.warning("%s", waiting_for)
        elif time.monotonic() - self._since > WORKER_PATIENCE_SECONDS:
            raise NoWorker(f"Gave up after {WORKER_PATIENCE_SECONDS} s. {waiting_for}")


class BatchPoller:
    """Fetches each result of a batch once."""

    def __init__(self, id: str, watch: WorkerWatch) -> None:
        self.id, self._watch = id, watch
        self.heard = 0
        self.caught_up = self.over = self.cancelled = False

    def poll(self, api: Api, wait: float = POLL_SECONDS) -> Flow[dict[int, Result]]:
        """The next results, by their index in the batch."""
        view = yield from api.finished(self.id, self.heard, wait)
        self._watch.see(view.waiting_for)
        self.heard += len(view.submissions)
        self.caught_up = self.heard >= view.done
        self.over = self.caught_up and view.status != "running"
        self.cancelled = self.over and view.done < view.total
        return {one.index: one.result for one in view.submissions if one.index is not None and one.result}


class Flows:
    def __init__(self, api: Api, submitter: Submitter, require_gpu: bool) -> None:
        self._api, self._submitter, self._require_gpu = api, submitter, require_gpu
        self._seen: set[DeviceKind] = set()

    def prompt(self, problem: int, size: Size, device: DeviceKind | None) -> Flow[str]:
        return self._api.prompt(problem, {"size": size, "device": device, "gpu": self._submitter.gpu})

    def submit(self, request: GradeRequest) -> Flow[str]:
        return self._submit(self._api, request)

    def wait(self, id: str, max_wait: float | None) -> Flow[Result]:
        return self._wait(self._within(max_wait), id)

    def grade(self, request: GradeRequest, max_wait: float | None) -> Flow[Result]:
        if is_too_long(request.code):
            return _too_long(request)
        api = self._within(max_wait)
        return (yield from self._wait(api, (yield from self._submit(api, request))))

    def grade_many(self, requests: Iterable[GradeRequest], max_wait: float | None) -> Flow[list[Result]]:
        api, asked = self._within(max_wait), list(requests)
        results = [_too_long(request) if is_too_long(request.code) else None for request in asked]
        try:
            items = {}
            for place, request in enumerate(asked):
                if results[place] is None:
                    items[place] = BatchItem(**dict((yield from self._placed(api, request))))
            for chunk in _chunks(items):
                yield from self._grade_batch(api, chunk, results)
        except WaitTimeout as error:
            error.results = results
            raise
        return [result for result in results if result is not None]

    def _within(self, max_wait: float | None) -> Api:
        return self._api if max_wait is None else replace(self._api, deadline=time.monotonic() + max_wait)

    def _placed(self, api: Api, request: GradeRequest) -> Flow[GradeRequest]:
        """Names the device, so that a job waits for a GPU that goes away instead of ending as `compiled`."""
        device = request.device or ("cuda" if self._require_gpu else None)
        if device and device not in self._seen:
            if not hardware_of((yield from api.workers()), device, self._submitter.gpu):
                wanted = "CPU device" if device == "cpu" else self._submitter.gpu or "GPU"
                advice = "" if request.device else ' Pass device="cpu" or require_gpu=False to go without.'
                raise NoWorker(f"The server has no live worker with a {wanted}.{advice}")
            self._seen.add(device)
        return request.model_copy(update={"device": device})

    def _submit(self, api: Api, request: GradeRequest) -> Flow[str]:
        placed = yield from self._placed(api, request)
        return (yield from api.post(SubmissionRequest(**dict(placed), **dict(self._submitter))))

    def _wait(self, api: Api, id: str) -> Flow[Result]:
        watch = WorkerWatch()
        while True:
            view = yield from api.submission(id)
            if view.status == "done" and view.result:
                return view.result
            if view.status == "cancelled":
                raise ClientError(f"Submission {id} was cancelled.")
            if not api.seconds_left:
                raise WaitTimeout(f"Submission {id} is still {view.status}. {view.waiting_for or ''}".strip())
            watch.see(view.waiting_for)

    def _grade_batch(self, api: Api, items: dict[int, BatchItem], results: list[Result | None]) -> Flow[None]:
        body = BatchRequest(items=list(items.values()), **dict(self._submitter))
        places, batch = list(items), BatchPoller((yield from api.post(body)), WorkerWatch())
        try:
            while not batch.over:
                for index, result in (yield from batch.poll(api)).items():
                    results[places[index]] = result
                progress = f"{batch.heard} of {len(places)} results"
                if batch.cancelled:
                    raise ClientError(f"Batch {batch.id} was cancelled after {progress}.")
                if not api.seconds_left and batch.caught_up and not batch.over:
                    raise WaitTimeout(f"Batch {batch.id} had {progress} after max_wait.")
        except (WaitTimeout, NoWorker):
            yield from api.cancel(batch.id)
            raise


def _too_long(request: GradeRequest) -> Result:
    """A rollout that ran away is the model's failure, and must not take its batch with it."""
    return Result(verdict=Verdict.INVALID, message=TOO_LONG, problem=request.problem, size=request.size)


def _chunks(items: dict[int, BatchItem]) -> Iterator[dict[int, BatchItem]]:
    chunk: dict[int, BatchItem] = {}
    room = MAX_BATCH_BODY_BYTES - _ENVELOPE_BYTES
    for place, item in items.items():
        size = len(item.model_dump_json().encode()) + 1
        if size > room or len(chunk) == MAX_BATCH_ITEMS:
            yield chunk
            chunk, room = {}, MAX_BATCH_BODY_BYTES - _ENVELOPE_BYTES
        chunk[place] = item
        room -= size
    if chunk:
        yield chunk
