"""Routes about the service itself."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from app.api.context import ServiceDep, SessionDep
from app.api.metrics import render_metrics
from common.retries import is_full
from kerneljudge.wire import Readiness, WorkersView
from store.database import sqlite_file
from store.queue.workers import out_of_service, registered_workers
from store.views import stuck_jobs, workers_view

router = APIRouter(tags=["service"])


@router.get("/v1/workers")
def workers(session: SessionDep) -> WorkersView:
    """List the workers, with their hardware and toolchain, and count the jobs that wait."""
    return workers_view(session)


@router.get("/healthz", response_class=PlainTextResponse)
async def health() -> str:
    """200 while the process answers."""
    return "ok\n"


@router.get("/readyz")
def readiness(service: ServiceDep, session: SessionDep) -> Readiness:
    """503 while the database cannot be used, or every worker of one kind is out of service."""
    service.database.raise_if_stuck()
    if (file := sqlite_file(service.settings)) and is_full(file):
        raise HTTPException(503, "The database's disk is full.", {"Retry-After": "30"})
    registered, stuck = registered_workers(session), stuck_jobs(session).total()
    session.close()
    live = [worker for worker in registered if not worker.trouble]
    broken = [worker for worker in registered if worker.trouble]
    # A CPU that stands by for a GPU grades only what asks for it, so the service is ready without it.
    kinds = {worker.device for worker in live}
    if detail := out_of_service(one for one in broken if not one.standby and one.device not in kinds):
        raise HTTPException(503, detail, {"Retry-After": "30"})
    roles = [worker.role for worker in live]
    return Readiness(
        broker=service.waker.reachable(),
        build_workers=roles.count("build"),
        run_workers=roles.count("run"),
        out_of_service=len(broken),
        stuck_jobs=stuck,
    )


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(session: SessionDep) -> Response:
    """Queue lengths, workers, verdicts, GPU time and stage times, for Prometheus."""
    return Response(render_metrics(session), media_type=CONTENT_TYPE_LATEST)
