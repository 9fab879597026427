"""Grading on a server, in batches that a later run can pick up again."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import httpx

from app.batch.engine import GradingSetup, KeyedRequest
from app.batch.journal import Journal
from app.errors import UsageError
from kerneljudge.client.api import POLL_SECONDS, Api
from kerneljudge.client.clients import DEFAULT_HTTP_TIMEOUT, DEFAULT_RETRIES
from kerneljudge.client.flows import WorkerWatch, hardware_of
from kerneljudge.client.transport import run
from kerneljudge.errors import ClientError, Refused
from kerneljudge.request import DeviceKind
from kerneljudge.result import Result
from kerneljudge.wire import BatchItem, BatchRequest, Submitter

_BATCH_ITEMS = 1000
_BATCH_CHARACTERS = 16 << 20
_GATHER_SECONDS = 2.0
_LOW_WATER = 250
"""The next batch goes when so few jobs are left, so the server's workers never run dry."""


@contextmanager
def connect(
    url: str, device: DeviceKind | None, submitter: Submitter, journal: Journal
) -> Iterator[tuple[GradingSetup, "RemoteBackend"]]:
    try:
        api = Api.at(url, None, DEFAULT_RETRIES, DEFAULT_HTTP_TIMEOUT)
    except ValueError as error:
        raise UsageError(f"--server: {error}") from None
    with httpx.Client() as http:
        backend = RemoteBackend(api, http, submitter, journal)
        try:
            yield _setup_of(api, http, device, submitter.gpu), backend
        except KeyboardInterrupt:
            backend.cancel()
            raise


def _setup_of(api: Api, http: httpx.Client, device: DeviceKind | None, gpu: str | None) -> GradingSetup:
    try:
        # A mistyped address should fail at once. Later, a server that restarts is worth waiting for.
        view = run(replace(api, retries=2).workers(), http)
    except ClientError as error:
        raise UsageError(f"--server: {error}") from None
    kinds: list[DeviceKind] = [device] if device else ["cuda"] if gpu else ["cuda", "cpu"]
    for kind in kinds:
        if hardware := hardware_of(view, kind, gpu):
            return GradingSetup(kind, tuple(hardware), view.rules_version)
    wanted = gpu or {"cuda": "a GPU", "cpu": "the CPU device", None: "any device"}[device]
    raise UsageError(f"The server has no live worker with {wanted}.")


@dataclass
class _SentBatch:
    id: str
    keys: list[str]
    inherited: bool = False
    """Sent by an earlier run."""
    heard: int = 0


class RemoteBackend:
    def __init__(self, api: Api, http: httpx.Client, submitter: Submitter, journal: Journal) -> None:
        self._api, self._http, self._submitter, self._journal = api, http, submitter, journal
        self._earlier = {key: batch for batch, keys in journal.batches.items() for key in keys}
        self._batches: dict[str, _SentBatch] = {}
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

    def add(self, job: KeyedRequest) -> None:
        batch = self._earlier.pop(job.key, None)
        if batch in self._journal.batches:
            self._batches.setdefault(batch, _SentBatch(batch, self._journal.batches[batch], inherited=True))
            self._sent[job.key] = job
            return
        if not self._gathered:
            self._gathering_since = time.monotonic()
        self._gathered.append(job)
        self._characters += len(job.request.code)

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
        jobs = self._gathered[: self._most_items]
        items = [BatchItem(**dict(job.request), sample_id=job.sample) for job in jobs]
        body = BatchRequest(items=items, **dict(self._submitter))
        # A run that died just after this request repeats it word for word, and gets the same batch.
        once = hashlib.sha256(f"{self._journal.batches_sent}{self._journal.id}{body!r}".encode()).hexdigest()
        try:
            batch = _SentBatch(run(self._api.post(body, once), self._http), [job.key for job in jobs])
        except Refused as error:
            if error.status != httpx.codes.REQUEST_ENTITY_TOO_LARGE or len(jobs) == 1:
                raise
            self._most_items = len(jobs) // 2
            return
        self._journal.add_batch(batch.id, batch.keys)
        self._batches[batch.id] = batch
        self._sent.update((job.key, job) for job in jobs)
        del self._gathered[: len(jobs)]
        self._characters = sum(len(job.request.code) for job in self._gathered)

    def _poll(self, batch: _SentBatch, seconds: float) -> Iterator[tuple[str, Result]]:
        try:
            view = run(self._api.finished(batch.id, batch.heard, seconds), self._http)
        except Refused as error:
            if not batch.inherited or error.status != httpx.codes.NOT_FOUND:
                raise
            self._close(batch)
            return
        self._watch.see(view.waiting_for)
        batch.heard += len(view.submissions)
        for submission in view.submissions:
            if submission.index is not None and submission.result:
                self._sent.pop(key := batch.keys[submission.index], None)
                yield key, submission.result
        if view.status != "running" and batch.heard >= view.done:
            self._close(batch)
            if view.done < view.total and not batch.inherited:
                raise ClientError(f"Batch {batch.id} was cancelled on the server.")

    def _close(self, batch: _SentBatch) -> None:
        """Jobs that the batch never finished go into the next."""
        self._journal.add_batch(batch.id, [])
        del self._batches[batch.id]
        for key in batch.keys:
            if job := self._sent.pop(key, None):
                self.add(job)
