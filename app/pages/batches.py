"""A batch's page."""

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, HTMLResponse

from app.api.batches import batch_or_404
from app.api.context import CallerDep, SessionDep
from app.pages.rendering import page
from app.report import SCORES_CSS, render_scores
from app.report.stored_batches import read_batch
from store.views import batch_view

router = APIRouter()


@router.get("/batches/{batch_id}")
def batch_page(request: Request, session: SessionDep, caller: CallerDep, batch_id: str) -> HTMLResponse:
    batch = batch_or_404(session, caller, batch_id)
    stored = read_batch(session, batch) if batch.done else None
    return page(
        request,
        "batch",
        batch=batch_view(session, batch, limit=0),
        may_cancel=caller.may_cancel(batch),
        owned=caller.owns(batch),
        conditions=stored.conditions.most_common() if stored else [],
        scores=stored and render_scores({"This batch": stored.scores()}),
    )


@router.get("/static/scores.css")
def scores_stylesheet() -> FileResponse:
    return FileResponse(SCORES_CSS)
