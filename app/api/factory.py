"""Puts the API and the pages together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Depends, FastAPI

from app import kernelgym, pages
from app.api import batches, errors, leaderboard, operations, problems, submissions
from app.api.caching import CacheControl
from app.api.context import Service
from app.api.parameters import refuse_unknown_parameters
from app.api.request_checks import RequestChecks
from app.api.watcher import Watcher
from common.settings import Settings
from kerneljudge.version import VERSION
from store.database import Database
from store.queue.broker import Waker, celery_app


def create_app(settings: Settings, *, loopback: bool = True) -> FastAPI:
    """`loopback` says that only this machine can connect; otherwise submitting takes a key."""
    database = Database(settings)
    database.migrate()
    service = Service(
        settings=settings,
        database=database,
        waker=Waker(celery_app(settings)),
        watcher=Watcher(database),
        keys_required=settings.require_keys or not loopback,
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.waker.close()
        database.close()

    api = FastAPI(
        title="kerneljudge",
        summary="Verdicts and times for model-written GPU kernels.",
        version=VERSION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    api.state.service = service
    errors.install(api)
    common = errors.documented(401, 403, 422, 503)
    strict = [Depends(refuse_unknown_parameters)]
    for routes in (submissions, batches, problems, operations):
        api.include_router(routes.router, responses=common, dependencies=strict)
    api.include_router(leaderboard.router, responses=common | errors.documented(404), dependencies=strict)
    api.include_router(kernelgym.router)
    pages.install(api)
    api.add_middleware(CacheControl)
    api.add_middleware(RequestChecks, keyless=not service.keys_required)
    return api
