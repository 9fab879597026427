"""A batch's page and the workers' page."""

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, HTMLResponse

from app.api.batches import batch_or_404, batch_scores
from app.api.context import CallerDep, SessionDep
from app.pages.rendering import page
from app.report import SCORES_CSS, render_scores
from kerneljudge.store.views import batch_view, workers_view

router = APIRouter()


@router.get("/batches/{batch_id}")
def batch_page(request: Request, session: SessionDep, caller: CallerDep, batch_id: str) -> HTMLResponse:
    batch = batch_or_404(session, caller, batch_id)
    name = batch.name or batch.model or batch.id
    scores = render_scores({name: batch_scores(session, batch)}) if batch.done else None
    return page(request, "batch", batch=batch_view(session, batch, limit=0), scores=scores)


@router.get("/static/scores.css")
def scores_stylesheet() -> FileResponse:
    return FileResponse(SCORES_CSS)


@router.get("/workers")
def workers_page(request: Request, session: SessionDep) -> HTMLResponse:
    return page(request, "workers", view=workers_view(session))
