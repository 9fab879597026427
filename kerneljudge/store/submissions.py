"""Storing submissions and reading them back."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.request import GradeRequest
from kerneljudge.result import Result
from kerneljudge.store.access import Caller, visible_to
from kerneljudge.store.database import upsert
from kerneljudge.store.queue.scheduling import enqueue
from kerneljudge.store.queue.workers import default_wants, wants_of
from kerneljudge.store.tables import Source, StoredResult, Submission
from kerneljudge.wire import SubmissionRequest, Submitter

ANONYMOUS = "anonymous"


def new_id() -> str:
    return secrets.token_hex(8)


def is_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{16}", text) is not None


def store_sources(session: Session, codes: Iterable[str]) -> list[str]:
    """The digest of each text."""
    encoded = [code.encode() for code in codes]
    digests = [hashlib.sha256(data).hexdigest() for data in encoded]
    # Sorted, so that two batches with texts in common cannot deadlock.
    distinct = sorted(dict(zip(digests, encoded, strict=True)).items())
    rows = [{"digest": digest, "data": data} for digest, data in distinct]
    session.execute(upsert(session, Source).on_conflict_do_nothing(), rows)
    return digests


def owner_columns(submitter: Submitter, caller: Caller) -> dict[str, Any]:
    return {
        "author": caller.author or submitter.author or ANONYMOUS,
        "model": submitter.model,
        "key_id": caller.key_id,
        "private": submitter.private,
    }


def request_columns(request: GradeRequest, source_digest: str) -> dict[str, Any]:
    options = request.model_dump(include={"problem", "size", "device", "repair", "timeout"})
    return options | {"allowed_precision": request.precision, "source_digest": source_digest}


def add_submission(session: Session, request: SubmissionRequest, caller: Caller) -> Submission:
    [digest] = store_sources(session, [request.code])
    submission = Submission(
        id=new_id(), gpu=request.gpu, **owner_columns(request, caller), **request_columns(request, digest)
    )
    session.add(submission)
    session.flush()
    wants = wants_of(request.device, request.gpu, default=default_wants(session))
    enqueue(session, f"singles {caller.key_id} {wants}", caller.key_id, [(submission.seq, wants)])
    return submission


def find_submission(session: Session, caller: Caller, submission_id: str) -> Submission | None:
    if not is_id(submission_id):
        return None
    return session.scalar(select(Submission).where(Submission.id == submission_id, visible_to(caller)))


def graded_as(session: Session, submission: Submission) -> Submission:
    """The submission that holds this one's job and results: itself, or its twin."""
    if submission.twin_of is None:
        return submission
    return session.scalars(select(Submission).where(Submission.id == submission.twin_of)).one()


def code_of(session: Session, submission: Submission) -> str:
    return session.get_one(Source, submission.source_digest).data.decode()


def request_of(session: Session, submission: Submission) -> GradeRequest:
    return GradeRequest(
        problem=submission.problem,
        code=code_of(session, submission),
        size=submission.size,
        device=submission.device,
        precision=submission.allowed_precision,
        repair=submission.repair,
        timeout=submission.timeout,
    )


def result_of(session: Session, submission: Submission) -> Result | None:
    if submission.result_id is None:
        return None
    return Result.model_validate_json(session.get_one(StoredResult, submission.result_id).data)
