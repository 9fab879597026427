"""One grading at a time, here or on a server."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from app.batch.plan import GradingPlan
from common.settings import Settings
from kerneljudge import AsyncClient, GradeRequest, Result

if TYPE_CHECKING:
    from worker.grader import Grader


class Judge(Protocol):
    async def grade(self, request: GradeRequest, keep_failure: Path | None) -> Result:
        """If the call is cancelled, so is the grading. Only this machine can keep a failure."""


def judge_for(plan: GradingPlan, stack: ExitStack) -> Judge:
    return _Local(plan, stack) if plan.server is None else _Remote(plan.server, plan)


class _Local:
    def __init__(self, plan: GradingPlan, stack: ExitStack) -> None:
        self._device, self._stack = plan.setup.device, stack
        self._starter = stack.enter_context(ThreadPoolExecutor(1))

    @cached_property
    def _grader(self) -> "Grader":
        """Started by the first call, so that an agent that never grades holds no GPU."""
        from worker.grader import Grader

        return self._stack.enter_context(Grader(Settings(), self._device))

    async def grade(self, request: GradeRequest, keep_failure: Path | None) -> Result:
        grader = await asyncio.wrap_future(self._starter.submit(lambda: self._grader))
        return await asyncio.wrap_future(grader.submit(request, keep_failure))


class _Remote:
    def __init__(self, url: str, plan: GradingPlan) -> None:
        self._client = AsyncClient(url, **plan.submitter.model_dump())

    async def grade(self, request: GradeRequest, keep_failure: Path | None) -> Result:
        id = await self._client.submit(**dict(request))
        try:
            return await self._client.wait(id)
        except asyncio.CancelledError:
            await asyncio.shield(self._client.cancel(id))
            raise
