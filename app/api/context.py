"""What a route can ask for: the service, a session and the caller."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy.orm import Session

from app.api.watcher import Watcher
from common.settings import Settings
from store.access import Caller
from store.database import POOL_SIZE, Database
from store.keys import find_caller
from store.queue.broker import Waker

KEY_COOKIE = "kerneljudge_key"
LARGE_BODIES = 2
"""How many batches past the size of a submission are read and stored at a time."""


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    waker: Waker
    watcher: Watcher
    keys_required: bool
    sessions: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(POOL_SIZE - 2))
    large_bodies: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(LARGE_BODIES))
    parsing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def caller_of(self, secret: str) -> Caller | None:
        with self.database.session() as session:
            return find_caller(session, secret)


def unauthorized(reason: str) -> HTTPException:
    return HTTPException(401, reason, {"WWW-Authenticate": "Bearer"})


async def _service(request: Request) -> Service:
    return request.app.state.service


ServiceDep = Annotated[Service, Depends(_service)]


async def _session(service: ServiceDep) -> AsyncIterator[Session]:
    # A request keeps its connection while it waits for a thread. Were all connections kept so, and all
    # threads waiting for one, nothing would move.
    async with service.sessions:
        with service.database.session() as session:
            yield session


_bearer = HTTPBearer(auto_error=False, description="A key from `kerneljudge keys create`.")
BearerDep = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


async def caller_of_request(request: Request, service: ServiceDep, bearer: BearerDep) -> Caller:
    if not hasattr(request.state, "caller"):
        request.state.caller = await _caller(request, service, bearer)
    return request.state.caller


async def _caller(request: Request, service: Service, bearer: HTTPAuthorizationCredentials | None) -> Caller:
    if bearer:
        if caller := await run_in_threadpool(service.caller_of, bearer.credentials):
            return caller
        raise unauthorized("This key is unknown or revoked.")
    visitor = Caller(needs_no_key=not service.keys_required)
    if cookie := request.cookies.get(KEY_COOKIE):
        return await run_in_threadpool(service.caller_of, cookie) or visitor
    return visitor


SessionDep = Annotated[Session, Depends(_session, scope="function")]
CallerDep = Annotated[Caller, Depends(caller_of_request)]
