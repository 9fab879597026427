"""The buttons with which an owner cancels work, or makes it private."""

from fastapi import APIRouter, HTTPException
from fastapi.responses import RedirectResponse

from app.api import batches, submissions
from app.api.context import CallerDep, ServiceDep
from store.access import Caller
from store.privacy import make_private
from store.tables import Batch, Submission

router = APIRouter()


def _require_ownership(caller: Caller, work: Submission | Batch) -> None:
    if not caller.owns(work):
        raise HTTPException(
            403, "Only work that was sent with a key can be made private, by its author's keys."
        )


@router.post("/submissions/{submission_id}/cancel")
def cancel_submission(submission_id: str, service: ServiceDep, caller: CallerDep) -> RedirectResponse:
    submissions.cancel_one(submission_id, service, caller)
    return RedirectResponse(f"/submissions/{submission_id}", 303)


@router.post("/batches/{batch_id}/cancel")
def cancel_batch(batch_id: str, service: ServiceDep, caller: CallerDep) -> RedirectResponse:
    batches.cancel(batch_id, service, caller)
    return RedirectResponse(f"/batches/{batch_id}", 303)


@router.post("/submissions/{submission_id}/private")
def make_submission_private(submission_id: str, service: ServiceDep, caller: CallerDep) -> RedirectResponse:
    with service.database.transaction() as session:
        submission = submissions.submission_or_404(session, caller, submission_id)
        _require_ownership(caller, submission)
        if submission.batch_id:
            raise HTTPException(409, "It is part of a batch, which is public or private as a whole.")
        make_private(session, submission)
    return RedirectResponse(f"/submissions/{submission_id}", 303)


@router.post("/batches/{batch_id}/private")
def make_batch_private(batch_id: str, service: ServiceDep, caller: CallerDep) -> RedirectResponse:
    with service.database.transaction() as session:
        batch = batches.batch_or_404(session, caller, batch_id)
        _require_ownership(caller, batch)
        make_private(session, batch)
    return RedirectResponse(f"/batches/{batch_id}", 303)
