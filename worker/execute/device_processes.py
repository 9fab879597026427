"""The processes of one device: its referee, the next runner, and the oracle of the current reference."""

import contextlib
import signal
from dataclasses import dataclass

from kerneljudge.request import Precision
from kerneljudge.result import Verdict
from kerneljudge.settings import Settings
from problems import Instance, Matmul, Reference
from worker.build.bundle import Bundle
from worker.execute.errors import JudgeFault
from worker.execute.oracle_process import ExtraFailed, OracleProcess
from worker.execute.referee_process import RefereeProcess
from worker.execute.runner_process import RunnerProcess
from worker.extension import ExtensionSpec
from worker.hardware.devices import Device
from worker.ipc import runner_files
from worker.ipc.description import Description
from worker.ipc.oracle_messages import Extra
from worker.referee.protocol import (
    Failure,
    Fault,
    MatmulProblem,
    Measurement,
    Outcome,
    ReferenceProblem,
    RunReport,
    RunRequest,
)
from worker.sandbox import Exit, Launcher, SandboxFailed

_SENT_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class RunOptions:
    precision: Precision | None
    call_seconds: float
    setup_seconds: float
    load_seconds: float


@dataclass
class Run:
    report: RunReport
    log: str = ""
    wanted: ExtensionSpec | None = None
    was_killed: bool = False
    """The runner ended by a signal that is no crash, before we or a limit ended it."""

    @property
    def reason(self) -> str:
        outcome = self.report.outcome
        assert not isinstance(outcome, Measurement)
        return f"{outcome.cause if isinstance(outcome, Fault) else outcome.message} {self.log[-500:]}".strip()


class DeviceProcesses:
    """Only `interrupt` may be called from another thread."""

    def __init__(self, settings: Settings, device: Device, launcher: Launcher) -> None:
        self._settings = settings
        self._device = device
        self._launcher = launcher
        self.interrupted = False
        self.referee = RefereeProcess(settings, device)
        self.running: RunnerProcess | None = None
        self.oracle: OracleProcess | None = None
        self._spare: RunnerProcess | None = None
        with contextlib.suppress(SandboxFailed, OSError):
            self._spare = self._new_runner()

    def description(self, instance: Instance) -> Description | None:
        """Of a reference, which is calibrated if it is not the current one. Raises ReferenceFault."""
        problem = self._problem(instance)
        return problem.description if isinstance(problem, ReferenceProblem) else None

    def run(self, instance: Instance, bundle: Bundle, options: RunOptions) -> Run:
        request = RunRequest(problem=self._problem(instance), **vars(options))
        runner, self._spare = self._spare or self._new_runner(), None
        self.running = runner
        try:
            bundle.unpack(runner.folder)
            if isinstance(instance.problem, Reference):
                (runner.folder / runner_files.REFERENCE).write_bytes(instance.problem.file_bytes)
            report = self.referee.judge(
                request, [runner.line, *(self.oracle.line_if_new() if self.oracle else ())]
            )
            runner.sandbox.stop()
            if isinstance(report.outcome, Fault):
                self.referee.kill()
            if not self.interrupted:
                # Its start overlaps this runner's end. The referee waits for it before timing anything.
                self._spare = self._new_runner()
            ended = runner.sandbox.wait()
            if report.submission_ran:
                report.outcome = _after_exit(report.outcome, ended, runner)
            run = Run(report, ended.output)
            if isinstance(failure := report.outcome, Failure):
                run.wanted = runner.wanted_build() if failure.needs_build else None
                run.was_killed = failure.runner_gone and ended.signal in _SENT_SIGNALS
            return run
        except SandboxFailed as error:
            return Run(RunReport(outcome=Fault(cause=str(error)), submission_ran=False))
        finally:
            self.running = None
            runner.close()

    def release(self) -> None:
        """Gives the last problem's memory back."""
        self._close_oracle()
        self.referee.release()

    def interrupt(self) -> None:
        self.interrupted = True
        self.referee.kill()
        for process in (self.running, self.oracle):
            if process:
                process.sandbox.stop()

    def close(self) -> None:
        self.referee.close()
        self._close_oracle()
        if self._spare:
            self._spare.close()
            self._spare = None

    def _problem(self, instance: Instance) -> MatmulProblem | ReferenceProblem:
        if self.interrupted:
            raise JudgeFault("The worker is stopping.")
        if not self.referee.alive:
            self._close_oracle()
            self.referee.close()
            self.referee = RefereeProcess(self._settings, self._device)
        # No reference is alive while another problem is judged.
        if self.oracle and self.oracle.instance != instance:
            self._close_oracle()
        if isinstance(matmul := instance.problem, Matmul):
            return MatmulProblem(
                dtype=instance.dtype,
                signature=matmul.signature(instance.size, instance.dtype),
                formula=matmul.formula,
                structures=tuple(operand.structure for operand in matmul.operands),
            )
        return (self.oracle or self._new_oracle(instance)).problem

    def _new_oracle(self, instance: Instance, without: tuple[Extra, ...] = ()) -> OracleProcess:
        self.release()
        try:
            self.oracle = OracleProcess(self._settings, self._device, self._launcher, instance)
            self.oracle.calibrate(without)
        except ExtraFailed as failed:
            return self._new_oracle(instance, (*without, failed.extra))
        except BaseException as error:
            self._close_oracle()
            if isinstance(error, SandboxFailed):
                raise JudgeFault(str(error)) from error
            raise
        return self.oracle

    def _close_oracle(self) -> None:
        if self.oracle:
            self.oracle.close()
        self.oracle = None

    def _new_runner(self) -> RunnerProcess:
        return RunnerProcess(self._settings, self._device, self._launcher)


def _after_exit(outcome: Outcome, ended: Exit, runner: RunnerProcess) -> Outcome:
    if ended.limit:
        verdict = Verdict.OUT_OF_MEMORY if ended.limit == "memory" else Verdict.RUNTIME_ERROR
        message = f"The script went past the limit of {runner.limits.describe(ended.limit)}."
        return Failure(verdict=verdict, message=message)
    if isinstance(outcome, Failure) and outcome.runner_gone:
        outcome.message = f"The script {ended.describe()} before it had answered. {ended.last_words}".strip()
    return outcome
