"""/kernelgym"""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBasic

from app.api.bodies import JsonRoute
from app.api.context import ServiceDep, SessionDep, caller_of_request
from app.api.intake import require_key
from app.kernelgym.bodies import BatchResult, Task, TaskBatch, TaskResult, TaskState
from app.kernelgym.tasks import Tasks
from store.queue.workers import default_wants, missing_worker, registered_workers

_UNFINISHED = ("pending", "processing")
_basic = HTTPBasic(auto_error=False)


class _Route(JsonRoute):
    @staticmethod
    async def key_of(request: Request) -> HTTPAuthorizationCredentials | None:
        """These clients send no header of ours, so the key may be the password in their URL."""
        if login := await _basic(request):
            return HTTPAuthorizationCredentials(scheme="Bearer", credentials=login.password)
        return await JsonRoute.key_of(request)


async def _tasks(request: Request, service: ServiceDep) -> Tasks:
    caller = await caller_of_request(request, service, await _Route.key_of(request))
    require_key(service, caller)
    return Tasks(service, caller)


TasksDep = Annotated[Tasks, Depends(_tasks)]

# The protocol is KernelGYM's to define, so it is no part of our OpenAPI document.
router = APIRouter(
    prefix="/kernelgym", include_in_schema=False, dependencies=[Depends(_tasks)], route_class=_Route
)


@router.get("/health")
def gym_health(session: SessionDep) -> dict[str, str]:
    """Trainers ask once before they start, so a wrong key or a missing worker stops them here."""
    missing = missing_worker(registered_workers(session), default_wants(session), "build")
    return {"status": "unhealthy", "error_message": missing} if missing else {"status": "healthy"}


@router.post("/evaluate")
async def evaluate(task: Task, tasks: TasksDep, request: Request) -> TaskResult:
    submission_id = await run_in_threadpool(tasks.accept, task)
    await _until_ended(request, tasks, [submission_id])
    return await run_in_threadpool(_final, tasks, task, submission_id)


@router.post("/evaluate/batch")
async def evaluate_batch(batch: TaskBatch, tasks: TasksDep, request: Request) -> BatchResult:
    accepted = [await run_in_threadpool(_accepted_or_failed, tasks, task) for task in batch.tasks]
    await _until_ended(request, tasks, [each for each in accepted if isinstance(each, str)])
    results = [
        await run_in_threadpool(_final, tasks, task, each) if isinstance(each, str) else each
        for task, each in zip(batch.tasks, accepted, strict=True)
    ]
    completed = sum(result.status == "completed" for result in results)
    return BatchResult(
        batch_id=batch.batch_id,
        total_tasks=len(results),
        completed_tasks=completed,
        failed_tasks=len(results) - completed,
        results=results,
    )


@router.get("/status/{task_id:path}")
def task_status(task_id: str, tasks: TasksDep) -> TaskState:
    return TaskState.model_validate(tasks.result(task_id).model_dump())


@router.get("/results/{task_id:path}")
def task_results(task_id: str, tasks: TasksDep) -> TaskResult:
    if (result := tasks.result(task_id)).status in _UNFINISHED:
        raise HTTPException(404, "The task has no result yet.")
    return result


@router.delete("/tasks/{task_id:path}")
def cancel_task(task_id: str, tasks: TasksDep) -> dict[str, str]:
    tasks.cancel(task_id)
    return {"message": "The task was cancelled."}


def _accepted_or_failed(tasks: Tasks, task: Task) -> str | TaskResult:
    """One bad task does not refuse its batch. A limit does, and the batch can then be sent again."""
    try:
        return tasks.accept(task)
    except HTTPException as error:
        if error.status_code == 429:
            raise
        return TaskResult(
            task_id=task.task_id, status="failed", error_code="REFUSED", error_message=error.detail
        )


async def _until_ended(request: Request, tasks: Tasks, submission_ids: list[str]) -> None:
    """Holds no thread. Also returns when the client hangs up, or the server is stopping."""

    async def all_ended() -> None:
        await asyncio.gather(*(tasks.service.watcher.submission_ended(each, None) for each in submission_ids))

    # The body has been read, so the next message is the disconnect.
    waits = [asyncio.ensure_future(all_ended()), asyncio.ensure_future(request.receive())]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()


def _final(tasks: Tasks, task: Task, submission_id: str) -> TaskResult:
    if (result := tasks.result(task.task_id, submission_id)).status in _UNFINISHED:
        raise HTTPException(503, "The server is stopping. Send the task again.", {"Retry-After": "2"})
    return result
