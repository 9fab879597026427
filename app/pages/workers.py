"""The workers' page."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from app.api.context import CallerDep, SessionDep
from app.pages.rendering import page
from app.pages.usage import UsageCharts
from store.tables import utc_now
from store.views import stuck_jobs, workers_view

REASONS_SHOWN = 10

router = APIRouter()


@router.get("/workers")
def workers_page(request: Request, session: SessionDep, caller: CallerDep) -> HTMLResponse:
    stuck, now = stuck_jobs(session, caller), utc_now()
    return page(
        request,
        "workers",
        view=workers_view(session),
        stuck=stuck.total(),
        reasons=stuck.most_common(REASONS_SHOWN),
        now=now,
        usage=UsageCharts.read(session, now),
    )
