"""Grading on a server, in batches that a later run can pick up again."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue

import httpx

from app.batch.backlog import KeyedRequest
from app.batch.engine import GradingSetup
from app.batch.journal import Journal
from app.batch.terminal import remark
from app.errors import UsageError
from kerneljudge.client.api import Api
from kerneljudge.client.batches import batch_body, chunks
from kerneljudge.client.clients import DEFAULT_HTTP_TIMEOUT, DEFAULT_RETRIES
from kerneljudge.client.flows import follow_batch, hardware_of
from kerneljudge.client.transport import Flow, T, run
from kerneljudge.errors import ClientError, Refused
from kerneljudge.request import DeviceKind
from kerneljudge.result import Result, Verdict
from kerneljudge.wire import MAX_BATCH_BODY_BYTES, MAX_BATCH_ITEMS, BatchItem, Submitter
from problems.named import NamedProblem

_LOW_WATER = 250
"""The next batch goes when so few requests are left, so the server's workers never run dry."""
_MOST_OPEN_BATCHES = 4

_News = tuple[int, Result] | bool | Exception
"""Of a batch: a result with its index, then whether the batch ran to its end, or why it was lost."""


def api_at(url: str) -> Api:
    try:
        return Api.at(url, None, DEFAULT_RETRIES, DEFAULT_HTTP_TIMEOUT)
    except ValueError as error:
        raise UsageError(f"--server: {error}") from None


def _first_contact(url: str) -> Api:
    """A mistyped address should fail at once. Later, a server that restarts is worth waiting for."""
    return replace(api_at(url), retries=2)


def _ask(flow: Flow[T]) -> T:
    try:
        with httpx.Client() as http:
            return run(flow, http)
    except ClientError as error:
        raise UsageError(f"--server: {error}") from None


def problems_on(url: str) -> dict[str, NamedProblem]:
    """Those that were added to a server."""
    return {
        view.key: NamedProblem(
            view.key, view.reference, view.reference_sha256, view.file_name, view.title, on_server=True
        )
        for view in _ask(_first_contact(url).problems(None))
        if view.key and view.reference_sha256
    }


def setup_on(url: str, device: DeviceKind | None, gpu: str | None) -> GradingSetup:
    view = _ask(_first_contact(url).workers())
    kinds: list[DeviceKind] = [device] if device else ["cuda"] if gpu else ["cuda", "cpu"]
    for kind in kinds:
        if hardware := hardware_of(view, kind, gpu):
            builders = {str(each.toolchain): each.toolchain for each in view.workers if each.role == "build"}
            toolchains = tuple(builders[name] for name in sorted(builders))
            arch = next(each.arch for each in view.workers if each.hardware == hardware[0])
            return GradingSetup(kind, tuple(hardware), view.rules_version, toolchains, arch)
    wanted = gpu or {"cuda": "a GPU", "cpu": "the CPU device", None: "any device"}[device]
    raise UsageError(f"The server has no live worker with {wanted}.")


@contextmanager
def connect(url: str, submitter: Submitter, journal: Journal, announce: bool) -> Iterator["RemoteBackend"]:
    """With `announce`, it prints the address of each batch's page."""
    with httpx.Client() as http:
        backend = RemoteBackend(api_at(url), http, submitter, journal, announce)
        try:
            yield backend
        except KeyboardInterrupt:
            backend.cancel()
            raise


class RemoteBackend:
    keeps_scores = True

    def __init__(
        self, api: Api, http: httpx.Client, submitter: Submitter, journal: Journal, announce: bool
    ) -> None:
        self._api, self._http, self._submitter, self._journal = api, http, submitter, journal
        self._announce = announce
        self._gathered: list[KeyedRequest] = []
        self._characters = self._unanswered = 0
        self._most_items = MAX_BATCH_ITEMS
        self._open: set[str] = set()
        self._news: SimpleQueue[tuple[str, _News]] = SimpleQueue()
        self._earlier = {
            key: batch for batch, keys in journal.batches.items() for key in keys if key not in journal
        }
        """The batch in which an earlier run sent each request that it did not hear out."""
        self._parked: dict[str, list[KeyedRequest]] = {}
        """What waits for each of those batches."""
        self._answered_earlier: set[str] = set()

    @property
    def has_room(self) -> bool:
        return len(self._gathered) < self._most_items and self._characters < MAX_BATCH_BODY_BYTES

    @property
    def busy(self) -> bool:
        return bool(self._gathered or self._open)

    def add(self, keyed: KeyedRequest) -> None:
        if keyed.key in self._answered_earlier:
            return
        if (batch := self._earlier.get(keyed.key, "")) in self._journal.batches:
            self._parked.setdefault(batch, []).append(keyed)
            self._follow(batch)
        else:
            self._gathered.append(keyed)
            self._characters += len(keyed.request.code)

    def flush(self) -> None:
        while self._gathered and len(self._open) < _MOST_OPEN_BATCHES:
            if self._unanswered > min(_LOW_WATER, self._most_items // 4):
                return
            self._send()

    def collect(self, wait: bool) -> Iterator[tuple[str, Result]]:
        if wait:
            self.flush()
        while wait or not self._news.empty():
            wait = False
            batch, news = self._news.get()
            if not isinstance(news, tuple):
                self._close(batch, news)
                continue
            key, result = self._journal.batches[batch][news[0]], news[1]
            if batch not in self._parked:
                self._unanswered -= 1
                yield key, result
            elif key in self._earlier and result.verdict is not Verdict.INTERNAL_ERROR:
                self._answered_earlier.add(key)
                yield key, result

    def cancel(self) -> None:
        """What has finished stays on the server, for the next run to fetch."""
        for batch in self._open:
            run(self._api.cancel(batch), self._http)

    def _send(self) -> None:
        items = {
            place: BatchItem(**dict(keyed.request), sample_id=keyed.sample)
            for place, keyed in enumerate(self._gathered[: self._most_items])
        }
        body = batch_body(next(chunks(items)), self._submitter)
        count = len(body.items)
        # A run that died just after this request repeats it word for word, and gets the same batch.
        once = hashlib.sha256(f"{self._journal.batches_sent}{self._journal.id}{body!r}".encode()).hexdigest()
        try:
            batch = run(self._api.post(body, once), self._http)
        except Refused as error:
            if error.status != httpx.codes.REQUEST_ENTITY_TOO_LARGE or count == 1:
                raise
            self._most_items = count // 2  # It is past the key's quota.
            return
        self._journal.add_batch(batch, [keyed.key for keyed in self._gathered[:count]])
        self._unanswered += count
        del self._gathered[:count]
        self._characters = sum(len(keyed.request.code) for keyed in self._gathered)
        self._follow(batch)

    def _follow(self, batch: str) -> None:
        def take(index: int, result: Result) -> None:
            self._news.put((batch, (index, result)))

        def listen() -> None:
            try:
                with httpx.Client() as http:
                    whole = run(follow_batch(self._api, batch, take), http)
                self._news.put((batch, whole))
            except Exception as error:
                self._news.put((batch, error))

        if batch not in self._open:
            self._open.add(batch)
            threading.Thread(target=listen, daemon=True).start()
            if self._announce:
                remark(f"The batch is at {httpx.URL(self._api.url).copy_with(userinfo=b'')}/batches/{batch}")

    def _close(self, batch: str, end: bool | Exception) -> None:
        """What an earlier run's batch left unanswered goes into the next."""
        inherited = batch in self._parked
        pruned = inherited and isinstance(end, Refused) and end.status == httpx.codes.NOT_FOUND
        if isinstance(end, Exception) and not pruned:
            raise end
        self._journal.add_batch(batch, [])
        self._open.remove(batch)
        if not (end or inherited):
            raise ClientError(f"Batch {batch} was cancelled on the server.")
        for keyed in self._parked.pop(batch, []):
            self.add(keyed)
