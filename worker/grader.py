"""Grading with no server: builds fill the cores while every device runs what is ready."""

import contextlib
import logging
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from common.retries import OutOfService, attempt, internal_error, is_retried
from common.settings import Settings
from kerneljudge.request import DeviceKind, GradeRequest
from kerneljudge.result import Result
from problems import instance_of
from worker.build.builder import Builder, default_jobs
from worker.build.bundle import Bundle
from worker.execute.executor import DeviceExecutor
from worker.hardware.devices import Device, find_devices
from worker.pipeline import build_stage, run_stage
from worker.ready_queue import ReadyQueue
from worker.sandbox import warm_launcher

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class _Task:
    request: GradeRequest
    future: Future[Result] = field(default_factory=Future)
    bundle: Bundle | None = None
    attempts: int = 0

    def finish(self, result: Result) -> None:
        with contextlib.suppress(InvalidStateError):  # Cancelled meanwhile.
            self.future.set_result(result)


_Enqueue = Callable[[_Task], None]


class Grader:
    def __init__(self, settings: Settings, device_kind: DeviceKind | None = None) -> None:
        self._settings = settings
        found = find_devices(device_kind)
        # One model only, so that equal kernels get equal times.
        self.devices: list[Device] = [device for device in found if device.name == found[0].name]
        jobs = default_jobs(settings)
        self.capacity = 2 * (jobs + len(self.devices))
        self._launcher = warm_launcher(settings)
        self._builder = Builder(settings, self._launcher)
        self._executors = [DeviceExecutor(settings, device, self._launcher) for device in self.devices]
        self._healthy = list(self._executors)
        self._builds = ThreadPoolExecutor(jobs, "build")
        self._ready: ReadyQueue[_Task] = ReadyQueue()
        self._open: set[_Task] = set()
        self._threads = [
            threading.Thread(target=self._serve, args=[each], daemon=True) for each in self._executors
        ]
        for thread in self._threads:
            thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def submit(self, request: GradeRequest) -> Future[Result]:
        task = _Task(request)
        self._open.add(task)
        task.future.add_done_callback(lambda _: self._open.discard(task))
        self._queue_build(task)
        return task.future

    def close(self) -> None:
        """Cancels what is unfinished, and leaves no process."""
        for task in list(self._open):
            task.future.cancel()
        self._builds.shutdown(wait=False, cancel_futures=True)
        self._ready.close()
        for executor in self._executors:
            executor.close()
        self._builder.close()
        self._launcher.close()
        self._builds.shutdown()
        for thread in self._threads:
            thread.join()

    def _queue_build(self, task: _Task) -> None:
        with contextlib.suppress(RuntimeError):  # Closed meanwhile.
            self._builds.submit(self._build, task)

    def _queue_run(self, task: _Task) -> None:
        self._ready.put(instance_of(task.request).digest, task)

    def _build(self, task: _Task) -> None:
        device = self.devices[0]
        stage = partial(build_stage, self._builder, task.request, device.arch, device.kind, task.bundle)
        self._attempt(task, stage, retry=self._queue_build, pass_on=self._queue_run)

    def _serve(self, executor: DeviceExecutor) -> None:
        broken: str | None = None
        problem: Hashable = None
        while taken := self._ready.take(problem):
            problem, task = taken
            if task.future.done() or task.bundle is None:
                continue
            if broken is None:
                try:
                    stage = partial(run_stage, executor, task.request, task.bundle)
                    self._attempt(task, stage, retry=self._queue_run, pass_on=self._queue_build)
                    continue
                except OutOfService as error:
                    logger.error("%s", broken := str(error))
                    self._healthy.remove(executor)
            if self._healthy:
                self._queue_run(task)
                return
            task.finish(internal_error(task.request, broken))

    def _attempt(
        self, task: _Task, stage: Callable[[], Result | Bundle], retry: _Enqueue, pass_on: _Enqueue
    ) -> None:
        try:
            self._follow(task, stage, retry, pass_on)
        except OutOfService:
            raise
        except Exception as error:
            # Otherwise the thread would end in silence, and whoever waits would wait for ever.
            logger.exception("A submission could not be passed on")
            task.finish(internal_error(task.request, error))

    def _follow(
        self, task: _Task, stage: Callable[[], Result | Bundle], retry: _Enqueue, pass_on: _Enqueue
    ) -> None:
        outcome = attempt(stage, task.request, self._settings, task.future.cancelled)
        if outcome is None:
            # No other worker can take it. After a stop, nobody waits for the result.
            task.finish(internal_error(task.request, "the disk of its home or cache is full."))
        elif isinstance(outcome, Bundle):
            task.bundle = outcome
            pass_on(task)
        elif is_retried(outcome, task.attempts, self._settings.max_attempts):
            task.attempts += 1
            retry(task)
        else:
            task.finish(outcome)
