"""One device with its referee. It runs one submission at a time, and decides whose fault a failure is."""

import contextlib
import re
import threading
from dataclasses import dataclass, field
from time import perf_counter

from kerneljudge.files import locked
from kerneljudge.request import GradeRequest, Precision, Size
from kerneljudge.result import Conditions, Verdict
from kerneljudge.retries import OutOfService
from kerneljudge.settings import Settings
from problems import Matmul, get_matmul
from worker.build.bundle import Bundle
from worker.execute.baselines import Baselines, baseline_script
from worker.execute.referee_process import RefereeProcess
from worker.execute.runner_process import RunnerProcess
from worker.extension import ExtensionSpec
from worker.hardware.devices import Device
from worker.referee.protocol import Failure, Fault, Measurement, Outcome, RunReport, RunRequest
from worker.sandbox import Exit, Launcher, SandboxFailed, warm_launcher

_BASELINE_CALL_SECONDS = 120.0
_FIRST_CALL_SECONDS = 3.0
_FIRST_CALL_SECONDS_WITH_JIT = 120.0
_COMPILES_AT_FIRST_CALL = re.compile(r"\btriton\b|\bcompile\b")


class DeviceUnhealthy(OutOfService):
    """torch's own product fails on this device, so no verdict from it can be trusted."""


class JudgeFault(RuntimeError):
    """The run failed for a reason of ours."""


@dataclass(frozen=True)
class Success:
    measured: Measurement
    class_baseline: Measurement
    fp32_baseline: Measurement


@dataclass
class Execution:
    outcome: Success | Failure | ExtensionSpec
    """A spec is what the script asked for and has to be built."""
    log: str
    conditions: Conditions | None = None
    seconds: dict[str, float] = field(default_factory=dict)


@dataclass
class _Run:
    report: RunReport
    log: str = ""
    wanted: ExtensionSpec | None = None

    @property
    def reason(self) -> str:
        outcome = self.report.outcome
        assert not isinstance(outcome, Measurement)
        return f"{outcome.cause if isinstance(outcome, Fault) else outcome.message} {self.log[-500:]}".strip()


class DeviceExecutor:
    def __init__(self, settings: Settings, device: Device, launcher: Launcher | None = None) -> None:
        self.device = device
        self._settings = settings
        self._owns_launcher = launcher is None
        self._launcher = launcher or warm_launcher(settings)
        self._baselines = Baselines(settings, device)
        self._turn = threading.Lock()
        self._closed = False
        self._running: RunnerProcess | None = None
        self._referee = RefereeProcess(settings, device)
        self._spare: RunnerProcess | None = None
        with contextlib.suppress(SandboxFailed, OSError):
            self._spare = self._new_runner()

    def run(self, request: GradeRequest, bundle: Bundle) -> Execution:
        """Raises JudgeFault or DeviceUnhealthy for what is not the submission's doing."""
        problem = get_matmul(request.problem)
        with self._turn, self._device_to_ourselves():
            began = perf_counter()
            fp32 = self._baseline(problem, request.size, "fp32")
            jit = _COMPILES_AT_FIRST_CALL.search(bundle.script)
            run_request = RunRequest(
                problem=problem.number,
                size=request.size,
                precision=request.precision,
                call_seconds=request.timeout,
                setup_seconds=_FIRST_CALL_SECONDS_WITH_JIT if jit else _FIRST_CALL_SECONDS,
                load_seconds=self._settings.load_seconds,
                handover_ms=fp32.handover_ms,
            )
            started = perf_counter()
            run = self._run_until_settled(run_request, bundle)
            ended = perf_counter()
            outcome: Success | Failure | ExtensionSpec
            if isinstance(measured := run.report.outcome, Measurement):
                fine = measured.precision == "fp32"
                same_class = fp32 if fine else self._baseline(problem, request.size, measured.precision)
                outcome = Success(measured, same_class, fp32)
            else:
                assert isinstance(measured, Failure)
                outcome = run.wanted or measured
            seconds = {"run": ended - started, "baseline": started - began + perf_counter() - ended}
            return Execution(outcome, run.log, run.report.conditions, run.report.seconds | seconds)

    def close(self) -> None:
        """May be called from another thread, and then ends the run in progress."""
        self._closed = True
        self._referee.kill()
        if running := self._running:
            running.sandbox.stop()
        with self._turn:
            self._referee.close()
            if self._spare:
                self._spare.close()
                self._spare = None
        if self._owns_launcher:
            self._launcher.close()

    def _run_until_settled(self, run_request: RunRequest, bundle: Bundle) -> _Run:
        """Trainers mask our faults, so a fault that follows a submission around counts as its own."""
        faults_with_submission = 0
        for _ in range(3):
            run = self._run_once(run_request, bundle)
            if not isinstance(fault := run.report.outcome, Fault):
                return run
            self._require_health()
            faults_with_submission += run.report.submission_ran
            if faults_with_submission == 2:
                verdict = Verdict.OUT_OF_MEMORY if "out of memory" in fault.cause else Verdict.RUNTIME_ERROR
                message = (
                    f"The judge failed twice beside this submission, and works without it: {fault.cause}"
                )
                return _Run(RunReport(outcome=Failure(verdict=verdict, message=message)), run.log)
        raise JudgeFault(run.reason)

    def _require_health(self) -> None:
        for _ in range(2):
            control = self._run_torch(get_matmul(2), "small", "fp32")
            if isinstance(control.report.outcome, Measurement):
                return
        raise DeviceUnhealthy(f"{self.device.name} fails on torch's own product: {control.reason}")

    def _baseline(self, problem: Matmul, size: Size, precision: Precision) -> Measurement:
        if known := self._baselines.get(problem, size, precision):
            return known
        run = self._run_torch(problem, size, precision)
        lacks_memory = getattr(run.report.outcome, "verdict", None) == Verdict.INTERNAL_ERROR
        if not isinstance(run.report.outcome, Measurement) and not lacks_memory:
            self._require_health()
            run = self._run_torch(problem, size, precision)
        if not isinstance(measured := run.report.outcome, Measurement):
            raise JudgeFault(f"torch's baseline could not be measured: {run.reason}")
        if not measured.timing.disturbed:
            self._baselines.keep(problem, size, precision, measured)
        return measured

    def _run_torch(self, problem: Matmul, size: Size, precision: Precision) -> _Run:
        run_request = RunRequest(
            problem=problem.number,
            size=size,
            precision="fp32" if precision == "fp32" else None,
            call_seconds=_BASELINE_CALL_SECONDS,
            setup_seconds=0,
            load_seconds=_BASELINE_CALL_SECONDS,
            handover_ms=None,
        )
        return self._run_once(run_request, Bundle(baseline_script(problem, precision), self.device.arch))

    def _run_once(self, run_request: RunRequest, bundle: Bundle) -> _Run:
        if self._closed:
            raise JudgeFault("The worker is stopping.")
        if not self._referee.alive:
            self._referee.close()
            self._referee = RefereeProcess(self._settings, self.device)
        runner, self._spare = self._spare or self._new_runner(), None
        self._running = runner
        try:
            bundle.unpack(runner.folder)
            report = self._referee.judge(run_request, runner.line)
            runner.sandbox.stop()
            if isinstance(report.outcome, Fault):
                self._referee.kill()
            if not self._closed:
                # Its start overlaps this runner's end. The referee waits for it before timing anything.
                self._spare = self._new_runner()
            ended = runner.sandbox.wait()
            if report.submission_ran:
                report.outcome = _after_exit(report.outcome, ended, runner)
            needs_build = isinstance(report.outcome, Failure) and report.outcome.needs_build
            return _Run(report, ended.output, runner.wanted_build() if needs_build else None)
        except SandboxFailed as error:
            return _Run(RunReport(outcome=Fault(cause=str(error)), submission_ran=False))
        finally:
            self._running = None
            runner.close()

    def _new_runner(self) -> RunnerProcess:
        return RunnerProcess(self._settings, self.device, self._launcher)

    def _device_to_ourselves(self) -> contextlib.AbstractContextManager[None]:
        """Keeps a `grade` and a server on one machine from timing at once on the same GPU."""
        if self.device.kind == "cpu":
            return contextlib.nullcontext()
        return locked(self._settings.cache / f"{self.device.uuid}.lock")


def _after_exit(outcome: Outcome, ended: Exit, runner: RunnerProcess) -> Outcome:
    if ended.limit:
        verdict = Verdict.OUT_OF_MEMORY if ended.limit == "memory" else Verdict.RUNTIME_ERROR
        message = f"The script went past the limit of {runner.limits.describe(ended.limit)}."
        return Failure(verdict=verdict, message=message)
    if isinstance(outcome, Failure) and outcome.runner_gone:
        last_words = ended.output.strip().rpartition("\n")[2][:300]
        outcome.message = f"The script {ended.describe()} before it had answered." + (
            f" Its last output: {last_words}" if last_words else ""
        )
    return outcome
