"""/v1/batches"""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from sqlalchemy.orm import Session

from app.api.bodies import JsonRoute
from app.api.context import CallerDep, ServiceDep, SessionDep
from app.api.errors import documented
from app.api.exports import CSV, export_csv, file_of
from app.api.intake import accept_batch, require_owner
from app.api.parameters import Id, IdempotencyKey, Limit, Since, Until, Wait
from app.report.stored_batches import read_batch
from kerneljudge.wire import (
    MAX_BATCH_ITEMS,
    MAX_PAGE,
    Accepted,
    BatchList,
    BatchRequest,
    BatchStatus,
    BatchSummary,
    BatchView,
    Label,
)
from store.access import Caller
from store.batches import find_batch
from store.cancelling import cancel_batch
from store.listing import list_batches, next_before
from store.tables import Batch
from store.views import batch_view

router = APIRouter(prefix="/v1/batches", tags=["batches"], route_class=JsonRoute)


@dataclass
class Filters:
    caller: CallerDep
    name: Label = None
    author: Label = None
    model: Label = None
    status: BatchStatus | None = None
    since: Since = None
    until: Until = None

    def rows(self, session: Session, before: str | Batch | None, limit: int) -> list[Batch]:
        return list_batches(session, before=before, limit=limit, **vars(self))


FiltersDep = Annotated[Filters, Depends()]


def batch_or_404(session: Session, caller: Caller, batch_id: str) -> Batch:
    if batch := find_batch(session, caller, batch_id):
        return batch
    raise HTTPException(404, "There is no such batch, or it is private.")


@router.post("", status_code=202, responses=documented(400, 408, 409, 413, 429))
def submit_batch(
    request: BatchRequest, service: ServiceDep, caller: CallerDep, idempotency_key: IdempotencyKey = None
) -> Accepted:
    """Queue up to 10,000 submissions, all or none. The body may be 64 MiB, and each code 1 MiB."""
    return Accepted(id=accept_batch(service, caller, request, idempotency_key))


@router.get("")
def batches(session: SessionDep, filters: FiltersDep, before: Id = None, limit: Limit = 50) -> BatchList:
    """List batches, newest first."""
    rows = filters.rows(session, before, limit + 1)
    return BatchList(
        batches=[BatchSummary.model_validate(row) for row in rows[:limit]],
        next_before=next_before(rows, limit),
    )


@router.get(".csv", **file_of(CSV))
def batches_csv(service: ServiceDep, filters: FiltersDep) -> StreamingResponse:
    """Export the whole list, with a row for each batch."""
    return export_csv(service.database, "batches", filters.rows, BatchSummary)


@router.get("/{batch_id}", responses=documented(404))
async def batch(
    batch_id: str,
    service: ServiceDep,
    caller: CallerDep,
    offset: Annotated[int, Query(ge=0, le=MAX_BATCH_ITEMS)] = 0,
    limit: Annotated[int, Query(ge=0, le=MAX_PAGE)] = 50,
    after: Annotated[int | None, Query(ge=0, le=MAX_BATCH_ITEMS)] = None,
    scores: bool = True,
    wait: Wait = 0,
) -> BatchView:
    """Get progress, scores and a page of submissions in input order. `wait` waits for the whole batch.

    With `after=N` the page holds the finished submissions in the order of finishing, without the first N.
    `wait` then waits for one, and there are no scores.
    """

    def check() -> None:
        with service.database.session() as session:
            batch_or_404(session, caller, batch_id)

    def read() -> BatchView:
        with service.database.session() as session:
            found = batch_or_404(session, caller, batch_id)
            view = batch_view(session, found, offset, limit, after)
            if scores and after is None:
                view.scores = read_batch(session, found).as_json()
            return view

    if wait:
        await run_in_threadpool(check)
        await service.watcher.batch_passed(batch_id, MAX_BATCH_ITEMS if after is None else after, wait)
    return await run_in_threadpool(read)


@router.post("/{batch_id}/cancel", responses=documented(404))
def cancel(batch_id: str, service: ServiceDep, caller: CallerDep) -> BatchView:
    """Drop the submissions that have no result yet. Results stay."""
    with service.database.transaction() as session:
        found = batch_or_404(session, caller, batch_id)
        require_owner(caller, found)
        cancel_batch(session, found)
        return batch_view(session, found, limit=0)
