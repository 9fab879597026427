"""Accepting work: every check, then the commit, then the broker."""

import hashlib
import logging
import math
from collections import Counter
from collections.abc import Callable, Mapping

from fastapi import HTTPException
from sqlalchemy.orm import Session

from app.api.context import Service, unauthorized
from app.errors import not_added
from app.formats import counted
from kerneljudge.problem_keys import problem_number
from kerneljudge.request import (
    MAX_CODE_BYTES,
    MAX_REFERENCE_BYTES,
    REFERENCE_TOO_LONG,
    GradeRequest,
    is_too_long,
)
from kerneljudge.wire import BatchItem, BatchRequest, SubmissionRequest, Submitter, gpu_words
from problems.named import NamedProblem
from store.access import Caller
from store.batches import new_batch, store_batch
from store.database import upsert
from store.keys import lock_key, spend_post
from store.problems import problems_named
from store.queue.broker import BUILD_QUEUE
from store.queue.scheduling import unfinished_of
from store.submissions import add_submission
from store.tables import Batch, Receipt, Submission

QUEUE_FULL_RETRY_SECONDS = 5
MAX_KEY_CHARACTERS = 201

log = logging.getLogger(__name__)


def accept_submission(
    service: Service, caller: Caller, request: SubmissionRequest, idempotency_key: str | None = None
) -> str:
    """The new submission's id. Raises HTTPException with a sentence for the user."""
    _check_submitter(service, caller, request)
    _check_item(request, request.gpu, "")
    problems = _problems_or_422(service, {"": request})
    submission_id = _store(
        service,
        caller,
        request,
        1,
        idempotency_key,
        lambda session: add_submission(session, request, caller, problems).id,
    )
    log.info("accepted", extra={"submission": submission_id, "problem": request.problem_key})
    return submission_id


def accept_batch(
    service: Service, caller: Caller, request: BatchRequest, idempotency_key: str | None = None
) -> str:
    _check_submitter(service, caller, request)
    for index, reference in enumerate(request.references or []):
        _check_reference(reference, f"references[{index}]: ")
    places = {f"items[{index}]: ": item for index, item in enumerate(request.items)}
    for where, item in places.items():
        _check_item(item, request.gpu, where)
    items = request.whole_items()
    problems = _problems_or_422(service, dict(zip(places, items, strict=True)))
    _check_samples(items, problems)
    new = new_batch(request, caller, problems)
    batch_id = _store(
        service, caller, request, new.jobs, idempotency_key, lambda session: store_batch(session, new).id
    )
    log.info("accepted", extra={"batch": batch_id, "items": len(request.items)})
    return batch_id


def require_key(service: Service, caller: Caller) -> None:
    if service.keys_required and caller.key_id is None:
        raise unauthorized("This server needs a key. Its operator makes one with `kerneljudge keys create`.")


def require_owner(caller: Caller, work: Submission | Batch) -> None:
    if not caller.may_cancel(work):
        whose = "its author's keys" if work.key_id else "the holder of a key"
        raise HTTPException(403, f"Only {whose} can cancel it.")


def _check_submitter(service: Service, caller: Caller, submitter: Submitter) -> None:
    require_key(service, caller)
    if submitter.private and caller.key_id is None:
        raise unauthorized("A private submission needs a key, so that it has an owner.")
    if submitter.gpu and not gpu_words(submitter.gpu):
        raise HTTPException(422, "gpu must name a model, such as H100.")


def _check_item(request: GradeRequest, gpu: str | None, where: str) -> None:
    _check_reference(request.reference or "", where)
    if len(request.problem_key or "") > MAX_KEY_CHARACTERS:
        raise HTTPException(422, f"{where}The problem's number is too long.")
    if len(request.code.encode()) > MAX_CODE_BYTES:
        raise HTTPException(413, f"{where}The code is over the limit of {MAX_CODE_BYTES >> 20} MiB.")
    if gpu and request.device == "cpu":
        raise HTTPException(422, f"{where}A request cannot name both a GPU and the CPU device.")


def _check_reference(reference: str, where: str) -> None:
    if is_too_long(reference, MAX_REFERENCE_BYTES):
        raise HTTPException(413, f"{where}{REFERENCE_TOO_LONG}")


def _problems_or_422(
    service: Service, requests: Mapping[str, GradeRequest]
) -> Mapping[str | None, NamedProblem]:
    """The problems that the requests name. Each request is listed under its place in the body."""
    keys = {where: each.problem_key for where, each in requests.items() if each.reference is None}
    with service.database.session() as session:
        problems = problems_named(session, keys.values())
    for where, key in keys.items():
        if key not in problems:
            raise HTTPException(422, f"{where}{not_added(str(key))}")
    return problems


def _check_samples(items: list[BatchItem], problems: Mapping[str | None, NamedProblem]) -> None:
    def reference(item: BatchItem) -> str | None:
        named = problems.get(item.problem_key)
        return named.source if named and item.reference is None else item.reference

    numbered = Counter((item.problem_key, reference(item), item.sample_id) for item in items)
    for (key, _, sample_id), times in numbered.items():
        if times > 1 and sample_id is not None:
            problem = f"problem {problem_number(key) or key}" if key else "one reference"
            raise HTTPException(422, f"Sample {sample_id} of {problem} appears {times} times.")


def _store(
    service: Service,
    caller: Caller,
    request: Submitter,
    jobs: int,
    idempotency_key: str | None,
    add: Callable[[Session], str],
) -> str:
    receipt = _receipt_for(caller, request, idempotency_key) if idempotency_key else None
    with service.database.transaction() as session:
        if receipt:
            # A concurrent repeat blocks here until the first has committed.
            session.execute(upsert(session, Receipt).values(receipt).on_conflict_do_nothing())
            stored = session.get_one(Receipt, receipt["token"])
            if stored.request_digest != receipt["request_digest"]:
                raise HTTPException(409, "This Idempotency-Key was already used for a different request.")
            if stored.created_id:
                return stored.created_id
        if caller.key_id is not None:
            _check_limits(service, session, caller.key_id, jobs)
        created_id = add(session)
        if receipt:
            stored.created_id = created_id
    service.waker.wake(BUILD_QUEUE, jobs)
    return created_id


def receipt_token(caller: Caller, idempotency_key: str) -> str:
    return hashlib.sha256(repr((caller.author, idempotency_key)).encode()).hexdigest()


def _receipt_for(caller: Caller, request: Submitter, idempotency_key: str) -> dict[str, str]:
    body = request.model_dump_json(exclude_defaults=True)
    return {
        "token": receipt_token(caller, idempotency_key),
        "request_digest": hashlib.sha256(body.encode()).hexdigest(),
        "created_id": "",
    }


def _check_limits(service: Service, session: Session, key_id: str, jobs: int) -> None:
    key = lock_key(session, key_id)
    max_queued = key.max_queued or service.settings.max_queued
    if jobs > max_queued:
        raise HTTPException(
            413, f"This key may queue {counted(max_queued, 'script')} at a time; the batch has {jobs}."
        )
    if (unfinished := unfinished_of(session, key_id)) + jobs > max_queued:
        reason = (
            f"This key may queue {counted(max_queued, 'script')} at a time, and has {unfinished} unfinished."
        )
        raise HTTPException(429, reason, {"Retry-After": str(QUEUE_FULL_RETRY_SECONDS)})
    rate = key.rate_per_minute or service.settings.rate_per_minute
    if pause := spend_post(session, key, rate):
        reason = f"This key may post {counted(rate, 'time')} a minute. A batch counts once."
        raise HTTPException(429, reason, {"Retry-After": str(math.ceil(pause))})
