"""Grading with no server: builds fill the cores while every device runs what is ready."""

import contextlib
import logging
import queue
import threading
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Self

from kerneljudge.request import DeviceKind, GradeRequest
from kerneljudge.result import Result, Verdict
from kerneljudge.settings import Settings
from worker.build.builder import Builder, default_jobs
from worker.build.bundle import Bundle
from worker.execute.executor import DeviceExecutor, DeviceUnhealthy
from worker.hardware.devices import Device, find_devices
from worker.pipeline import build_stage, run_stage
from worker.sandbox import warm_launcher

logger = logging.getLogger(__name__)

_ATTEMPTS = 2


@dataclass(eq=False)
class _Job:
    request: GradeRequest
    future: Future[Result] = field(default_factory=Future)
    bundle: Bundle | None = None
    attempts: int = 0


class Grader:
    def __init__(self, settings: Settings, device_kind: DeviceKind | None = None) -> None:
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
        self._ready: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._open: set[_Job] = set()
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
        job = _Job(request)
        self._open.add(job)
        job.future.add_done_callback(lambda _: self._open.discard(job))
        self._builds.submit(self._build, job)
        return job.future

    def close(self) -> None:
        """Cancels what is unfinished, and leaves no process."""
        for job in list(self._open):
            job.future.cancel()
        self._builds.shutdown(wait=False, cancel_futures=True)
        for executor in self._executors:
            self._ready.put(None)
            executor.close()
        self._builder.close()
        self._launcher.close()
        self._builds.shutdown()
        for thread in self._threads:
            thread.join()

    def _build(self, job: _Job) -> None:
        device = self.devices[0]
        outcome = build_stage(self._builder, job.request, device.arch, device.kind, job.bundle)
        if isinstance(outcome, Result):
            self._finish(job, outcome)
        else:
            job.bundle = outcome
            self._ready.put(job)

    def _serve(self, executor: DeviceExecutor) -> None:
        broken: str | None = None
        while job := self._ready.get():
            if job.future.done() or job.bundle is None:
                continue
            if broken is None:
                try:
                    self._run(executor, job, job.bundle)
                    continue
                except DeviceUnhealthy as error:
                    logger.error("%s", broken := str(error))
                    self._healthy.remove(executor)
            if self._healthy:
                self._ready.put(job)
                return
            request = job.request
            self._finish(
                job,
                Result(
                    verdict=Verdict.INTERNAL_ERROR, message=broken, problem=request.problem, size=request.size
                ),
            )

    def _run(self, executor: DeviceExecutor, job: _Job, bundle: Bundle) -> None:
        outcome = run_stage(executor, job.request, bundle)
        if isinstance(outcome, Result):
            self._finish(job, outcome)
        else:
            self._build_again(job, outcome)

    def _finish(self, job: _Job, result: Result) -> None:
        job.attempts += 1
        if result.verdict == Verdict.INTERNAL_ERROR and job.attempts < _ATTEMPTS:
            self._build_again(job, None)
        else:
            with contextlib.suppress(InvalidStateError):
                job.future.set_result(result)

    def _build_again(self, job: _Job, resume: Bundle | None) -> None:
        job.bundle = resume
        with contextlib.suppress(RuntimeError):  # Closed meanwhile.
            self._builds.submit(self._build, job)
