"""Routes about the service itself."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from app.api.context import ServiceDep, SessionDep
from app.api.metrics import render_metrics
from kerneljudge.store.queue.workers import live_workers
from kerneljudge.store.views import workers_view
from kerneljudge.wire import Readiness, WorkersView

router = APIRouter(tags=["service"])


@router.get("/v1/workers")
def workers(session: SessionDep) -> WorkersView:
    """List the live workers, with their hardware and toolchain, and count the jobs that wait."""
    return workers_view(session)


@router.get("/healthz", response_class=PlainTextResponse)
async def health() -> str:
    """200 while the process answers."""
    return "ok\n"


@router.get("/readyz")
def readiness(service: ServiceDep, session: SessionDep) -> Readiness:
    """200 while the database answers, which is all that it takes to accept work; otherwise 503."""
    service.database.raise_if_stuck()
    roles = [worker.role for worker in live_workers(session)]
    session.close()
    return Readiness(
        broker=service.waker.reachable(), build_workers=roles.count("build"), run_workers=roles.count("run")
    )


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(session: SessionDep) -> Response:
    """Queue lengths, workers, verdicts and stage times, for Prometheus."""
    return Response(render_metrics(session), media_type=CONTENT_TYPE_LATEST)
