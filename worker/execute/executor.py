"""One device with its referee. It runs one submission at a time, and decides whose fault a failure is."""

import contextlib
import fcntl
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from time import perf_counter

from kerneljudge.request import GradeRequest, Precision, Size
from kerneljudge.result import Verdict
from kerneljudge.retries import OutOfService
from kerneljudge.settings import Settings
from problems import Matmul, get_matmul
from worker.build.bundle import Bundle
from worker.execute.baselines import Baselines, baseline_script
from worker.execute.referee_process import RefereeProcess
from worker.execute.runner_process import RunnerProcess
from worker.extension import ExtensionSpec
from worker.hardware.devices import Device
from worker.referee.protocol import Failure, Measurement, RunReport, RunRequest
from worker.sandbox import Exit, Launcher, SandboxFailed, warm_launcher

_BASELINE_CALL_SECONDS = 120.0
_FIRST_CALL_SECONDS = 3.0
_FIRST_CALL_SECONDS_WITH_JIT = 120.0
_COMPILES_AT_FIRST_CALL = re.compile(r"\btriton\b|\bcompile\b")


class DeviceUnhealthy(OutOfService):
    """torch's own product fails on this device, so no verdict from it can be trusted."""


class JudgeFault(RuntimeError):
    """The run failed for a reason of ours."""


@dataclass
class Run:
    report: RunReport
    log: str
    wanted: ExtensionSpec | None = None
    fp32_baseline: Measurement | None = None
    class_baseline: Measurement | None = None


class DeviceExecutor:
    def __init__(self, settings: Settings, device: Device, launcher: Launcher | None = None) -> None:
        self.device = device
        self._settings = settings
        self._owns_launcher = launcher is None
        self._launcher = launcher or warm_launcher(settings)
        self._baselines = Baselines(settings, device)
        self._turn = threading.Lock()
        self._closed = False
        self._playing: RunnerProcess | None = None
        self._referee = RefereeProcess(settings, device)
        self._spare: RunnerProcess | None = None
        with contextlib.suppress(SandboxFailed, OSError):
            self._spare = self._new_runner()

    def run(self, request: GradeRequest, bundle: Bundle) -> Run:
        """Raises JudgeFault or DeviceUnhealthy for what is not the submission's doing."""
        problem = get_matmul(request.problem)
        with self._turn, self._device_to_ourselves():
            began = perf_counter()
            fp32 = self._baseline(problem, request.size, "fp32")
            jit = _COMPILES_AT_FIRST_CALL.search(bundle.script)
            order = RunRequest(
                problem=problem.number,
                size=request.size,
                precision=request.precision,
                call_seconds=request.timeout,
                setup_seconds=_FIRST_CALL_SECONDS_WITH_JIT if jit else _FIRST_CALL_SECONDS,
                load_seconds=self._settings.load_seconds,
                handover_ms=fp32.handover_ms,
            )
            started = perf_counter()
            run = self._play_until_settled(order, bundle)
            ended = perf_counter()
            if measured := run.report.measurement:
                run.fp32_baseline = fp32
                fine = measured.precision == "fp32"
                run.class_baseline = (
                    fp32 if fine else self._baseline(problem, request.size, measured.precision)
                )
            run.report.seconds |= {
                "run": ended - started,
                "baseline": started - began + perf_counter() - ended,
            }
            return run

    def close(self) -> None:
        """May be called from another thread, and then ends the run in progress."""
        self._closed = True
        self._referee.kill()
        if playing := self._playing:
            playing.sandbox.stop()
        with self._turn:
            self._referee.close()
            if self._spare:
                self._spare.close()
                self._spare = None
        if self._owns_launcher:
            self._launcher.close()

    def _play_until_settled(self, order: RunRequest, bundle: Bundle) -> Run:
        """Trainers mask our faults, so a fault that follows a submission around counts as its own."""
        faults_with_submission = 0
        for _ in range(3):
            run = self._play(order, bundle)
            if (fault := run.report.fault) is None:
                return run
            self._require_health()
            faults_with_submission += run.report.submission_ran
            if faults_with_submission == 2:
                verdict = Verdict.OUT_OF_MEMORY if "out of memory" in fault else Verdict.RUNTIME_ERROR
                message = f"The judge failed twice beside this submission, and works without it: {fault}"
                return Run(RunReport(failure=Failure(verdict=verdict, message=message)), run.log)
        raise JudgeFault(f"{fault} {run.log[-500:]}".strip())

    def _require_health(self) -> None:
        for _ in range(2):
            control = self._play_torch(get_matmul(2), "small", "fp32")
            if control.report.measurement:
                return
        raise DeviceUnhealthy(f"{self.device.name} fails on torch's own product: {_reason(control)}")

    def _baseline(self, problem: Matmul, size: Size, precision: Precision) -> Measurement:
        if known := self._baselines.get(problem, size, precision):
            return known
        run = self._play_torch(problem, size, precision)
        if run.report.measurement is None and not _lacks_memory(run):
            self._require_health()
            run = self._play_torch(problem, size, precision)
        if (measured := run.report.measurement) is None:
            raise JudgeFault(f"torch's baseline could not be measured: {_reason(run)}")
        if not measured.timing.disturbed:
            self._baselines.keep(problem, size, precision, measured)
        return measured

    def _play_torch(self, problem: Matmul, size: Size, precision: Precision) -> Run:
        order = RunRequest(
            problem=problem.number,
            size=size,
            precision="fp32" if precision == "fp32" else None,
            call_seconds=_BASELINE_CALL_SECONDS,
            setup_seconds=0,
            load_seconds=_BASELINE_CALL_SECONDS,
            handover_ms=None,
        )
        return self._play(order, Bundle(baseline_script(problem, precision), self.device.arch))

    def _play(self, order: RunRequest, bundle: Bundle) -> Run:
        if self._closed:
            raise JudgeFault("The worker is stopping.")
        if not self._referee.alive:
            self._referee.close()
            self._referee = RefereeProcess(self._settings, self.device)
        runner, self._spare = self._spare or self._new_runner(), None
        self._playing = runner
        try:
            bundle.unpack(runner.folder)
            report = self._referee.judge(order, runner.line)
            runner.sandbox.stop()
            if report.fault:
                self._referee.kill()
            if not self._closed:
                # Its start overlaps this runner's end. The referee waits for it before timing anything.
                self._spare = self._new_runner()
            ended = runner.sandbox.wait()
            if report.submission_ran:
                _account_for_exit(report, ended, runner)
            wanted = runner.wanted_build() if report.failure and report.failure.needs_build else None
            return Run(report, ended.output, wanted)
        except SandboxFailed as error:
            return Run(RunReport(fault=str(error), submission_ran=False), "")
        finally:
            self._playing = None
            runner.close()

    def _new_runner(self) -> RunnerProcess:
        return RunnerProcess(self._settings, self.device, self._launcher)

    @contextlib.contextmanager
    def _device_to_ourselves(self) -> Iterator[None]:
        """Keeps a `grade` and a server on one machine from timing at once on the same GPU."""
        if self.device.kind == "cpu":
            yield
            return
        self._settings.cache.mkdir(parents=True, exist_ok=True)
        with (self._settings.cache / f"{self.device.uuid}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def _account_for_exit(report: RunReport, ended: Exit, runner: RunnerProcess) -> None:
    if ended.limit:
        verdict = Verdict.OUT_OF_MEMORY if ended.limit == "memory" else Verdict.RUNTIME_ERROR
        message = f"The script went past the limit of {runner.limits.describe(ended.limit)}."
        report.failure, report.measurement, report.fault = (
            Failure(verdict=verdict, message=message),
            None,
            None,
        )
    elif report.failure and report.failure.runner_gone:
        last_words = ended.output.strip().rpartition("\n")[2][:300]
        report.failure.message = f"The script {ended.describe()} before it had answered." + (
            f" Its last output: {last_words}" if last_words else ""
        )


def _lacks_memory(run: Run) -> bool:
    return run.report.failure is not None and run.report.failure.verdict == Verdict.INTERNAL_ERROR


def _reason(run: Run) -> str:
    cause = run.report.failure.message if run.report.failure else run.report.fault
    return f"{cause} {run.log[-500:]}".strip()
