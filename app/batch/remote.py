"""Grading on a server, in batches that a later run can pick up again."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import httpx

from app.batch.backlog import KeyedRequest
from app.batch.engine import GradingSetup
from app.batch.journal import Journal
from app.batch.read.items import BatchProblem
from app.errors import UsageError
from kerneljudge.client.api import POLL_SECONDS, Api
from kerneljudge.client.clients import DEFAULT_HTTP_TIMEOUT, DEFAULT_RETRIES
from kerneljudge.client.flows import BatchPoller, WorkerWatch, hardware_of
from kerneljudge.client.transport import run
from kerneljudge.errors import ClientError, Refused
from kerneljudge.request import DeviceKind
from kerneljudge.result import Result
from kerneljudge.wire import BatchItem, BatchRequest, Submitter

_BATCH_ITEMS = 1000
_BATCH_CHARACTERS = 16 << 20
_GATHER_SECONDS = 2.0
_LOW_WATER = 250
"""The next batch goes when so few requests are left, so the server's workers never run dry."""


@contextmanager
def connect(
    url: str, device: DeviceKind | None, submitter: Submitter, journal: Journal
) -> Iterator[tuple[GradingSetup, "RemoteBackend"]]:
    api = _api(url)
    with httpx.Client() as http:
        backend = RemoteBackend(api, http, submitter, journal)
        try:
            yield _setup_of(api, http, device, submitter.gpu), backend
        except KeyboardInterrupt:
            backend.cancel()
            raise


def problems_on(url: str) -> dict[str, BatchProblem]:
    """Those that were added to a server."""
    try:
        with httpx.Client() as http:
            views = run(replace(_api(url), retries=2).problems(None), http)
    except ClientError as error:
        raise UsageError(f"--server: {error}") from None
    return {
        view.key: BatchProblem(
            view.key, view.reference, view.reference_sha256, view.file_name, on_server=True
        )
        for view in views
        if view.key and view.reference_sha256
    }


def _api(url: str) -> Api:
    try:
        return Api.at(url, None, DEFAULT_RETRIES, DEFAULT_HTTP_TIMEOUT)
    except ValueError as error:
        raise UsageError(f"--server: {error}") from None


def _setup_of(api: Api, http: httpx.Client, device: DeviceKind | None, gpu: str | None) -> GradingSetup:
    try:
        # A mistyped address should fail at once. Later, a server that restarts is worth waiting for.
        view = run(replace(api, retries=2).workers(), http)
    except ClientError as error:
        raise UsageError(f"--server: {error}") from None
    kinds: list[DeviceKind] = [device] if device else ["cuda"] if gpu else ["cuda", "cpu"]
    for kind in kinds:
        if hardware := hardware_of(view, kind, gpu):
            builders = {str(each.toolchain): each.toolchain for each in view.workers if each.role == "build"}
            toolchains = tuple(builders[name] for name in sorted(builders))
            return GradingSetup(kind, tuple(hardware), view.rules_version, toolchains)
    wanted = gpu or {"cuda": "a GPU", "cpu": "the CPU device", None: "any device"}[device]
    raise UsageError(f"The server has no live worker with {wanted}.")


class RemoteBackend:
    def __init__(self, api: Api, http: httpx.Client, submitter: Submitter, journal: Journal) -> None:
        self._api, self._http, self._submitter, self._journal = api, http, submitter, journal
        self._heard = {key for keys in journal.batches.values() for key in keys if key in journal}
        """An earlier run's batch has answered these. If one is asked for again, that answer will not do."""
        self._earlier = {key: batch for batch, keys in journal.batches.items() for key in keys}
        self._batches: dict[str, BatchPoller] = {}
        self._inherited = set(journal.batches)
        """The batches that an earlier run sent."""
        self._sent: dict[str, KeyedRequest] = {}
        self._gathered: list[KeyedRequest] = []
        self._characters = 0
        self._gathering_since = self._polled = time.monotonic()
        self._most_items = _BATCH_ITEMS
        self._watch = WorkerWatch()

    @property
    def has_room(self) -> bool:
        if not self._gathered:
            return True
        overdue = not self._sent and time.monotonic() - self._gathering_since > _GATHER_SECONDS
        return len(self._gathered) < self._most_items and self._characters < _BATCH_CHARACTERS and not overdue

    def add(self, keyed: KeyedRequest) -> None:
        batch = self._earlier.pop(keyed.key, None)
        if batch in self._journal.batches and keyed.key not in self._heard:
            self._batches.setdefault(batch, BatchPoller(batch, self._watch))
            self._sent[keyed.key] = keyed
            return
        if not self._gathered:
            self._gathering_since = time.monotonic()
        self._gathered.append(keyed)
        self._characters += len(keyed.request.code)

    def collect(self, wait: bool) -> Iterator[tuple[str, Result]]:
        if not wait and time.monotonic() - self._polled < _GATHER_SECONDS:
            return
        if wait and self._gathered and len(self._sent) <= self._most_items * _LOW_WATER // _BATCH_ITEMS:
            self._send()
        seconds = 0 if not wait else POLL_SECONDS if len(self._batches) == 1 else 1
        for batch in list(self._batches.values()):
            yield from self._poll(batch, seconds)
            seconds = 0
        self._polled = time.monotonic()

    def cancel(self) -> None:
        """What has finished stays on the server, for the next run to fetch."""
        for batch in self._batches:
            run(self._api.cancel(batch), self._http)

    def _send(self) -> None:
        requests = self._gathered[: self._most_items]
        references: dict[str, int] = {}
        items = [_item(keyed, references) for keyed in requests]
        body = BatchRequest(items=items, references=list(references) or None, **dict(self._submitter))
        # A run that died just after this request repeats it word for word, and gets the same batch.
        once = hashlib.sha256(f"{self._journal.batches_sent}{self._journal.id}{body!r}".encode()).hexdigest()
        try:
            batch = run(self._api.post(body, once), self._http)
        except Refused as error:
            if error.status != httpx.codes.REQUEST_ENTITY_TOO_LARGE or len(requests) == 1:
                raise
            self._most_items = len(requests) // 2
            return
        self._journal.add_batch(batch, [keyed.key for keyed in requests])
        self._batches[batch] = BatchPoller(batch, self._watch)
        self._sent.update((keyed.key, keyed) for keyed in requests)
        del self._gathered[: len(requests)]
        self._characters = sum(len(keyed.request.code) for keyed in self._gathered)

    def _poll(self, batch: BatchPoller, seconds: float) -> Iterator[tuple[str, Result]]:
        try:
            results = run(batch.poll(self._api, seconds), self._http)
        except Refused as error:
            if batch.id not in self._inherited or error.status != httpx.codes.NOT_FOUND:
                raise
            self._close(batch.id)
            return
        for index, result in results.items():
            if self._answers(batch.id, key := self._journal.batches[batch.id][index]):
                self._sent.pop(key, None)
                yield key, result
        if batch.over:
            self._close(batch.id)
        if batch.cancelled and batch.id not in self._inherited:
            raise ClientError(f"Batch {batch.id} was cancelled on the server.")

    def _answers(self, batch: str, key: str) -> bool:
        return batch not in self._inherited or key not in self._heard

    def _close(self, batch: str) -> None:
        """Requests that the batch never finished go into the next."""
        keys = self._journal.batches[batch]
        self._journal.add_batch(batch, [])
        del self._batches[batch]
        for key in keys:
            if self._answers(batch, key) and (keyed := self._sent.pop(key, None)):
                self.add(keyed)


def _item(keyed: KeyedRequest, references: dict[str, int]) -> BatchItem:
    """Its reference goes into `references`, which the batch sends once."""
    source = keyed.request.reference
    index = None if source is None else references.setdefault(source, len(references))
    fields = dict(keyed.request) | {"reference": None, "reference_index": index}
    return BatchItem(**fields, sample_id=keyed.sample)
