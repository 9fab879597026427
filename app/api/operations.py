"""Routes about the service itself."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from app.api.context import ServiceDep, SessionDep
from app.api.metrics import render_metrics
from kerneljudge.wire import Readiness, WorkersView
from store.queue.workers import registered_workers
from store.views import workers_view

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
    """503 while the database does not answer, or every GPU is out of service; otherwise 200."""
    service.database.raise_if_stuck()
    registered = registered_workers(session)
    session.close()
    live = [worker for worker in registered if worker.slots]
    broken = [worker for worker in registered if not worker.slots]
    # A CPU that stands by for a GPU grades only what asks for it, so the service is ready without it.
    if lacking := {one.device for one in broken if not one.standby} - {one.device for one in live}:
        names = ", ".join(sorted({str(one.hardware) for one in broken if one.device in lacking}))
        detail = (
            f"Out of service: {names}. Jobs wait until it passes a check. The worker's log has the cause."
        )
        raise HTTPException(503, detail, {"Retry-After": "30"})
    roles = [worker.role for worker in live]
    return Readiness(
        broker=service.waker.reachable(),
        build_workers=roles.count("build"),
        run_workers=roles.count("run"),
        out_of_service=len(broken),
    )


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(session: SessionDep) -> Response:
    """Queue lengths, workers, verdicts and stage times, for Prometheus."""
    return Response(render_metrics(session), media_type=CONTENT_TYPE_LATEST)
