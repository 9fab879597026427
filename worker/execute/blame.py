"""Runs a script or torch until it is known whose doing a failure is: theirs, the device's or ours."""

from kerneljudge.request import Precision
from kerneljudge.result import Verdict
from problems import Problem, get_matmul
from worker.build.bundle import Bundle
from worker.execute.device_processes import DeviceProcesses, Run
from worker.execute.errors import DeviceUnhealthy, JudgeFault
from worker.execute.first_call import SECONDS_WITH_JIT
from worker.execute.torch_modes import TorchMode, baseline_script
from worker.hardware.devices import Device
from worker.ipc.errors import BadReference
from worker.referee.protocol import Failure, Fault, Measurement, RunOptions, RunReport

_TORCHS_SECONDS = 120.0
_ATTEMPTS = 3
_HEALTH_CHECK = Problem.of(get_matmul(2), "small")


class Runs:
    """Raises JudgeFault, BadReference or DeviceUnhealthy for what is not a script's doing."""

    def __init__(self, device: Device, processes: DeviceProcesses) -> None:
        self._device = device
        self._processes = processes

    def script(self, problem: Problem, bundle: Bundle, options: RunOptions, library_free: bool) -> Run:
        """Trainers mask our faults, so a fault that follows a submission around counts as its own."""
        faults_with_submission = 0
        for attempt in range(_ATTEMPTS):
            run = self._once(problem, bundle, options, library_free)
            if run.was_killed and attempt == 0:
                continue  # Perhaps from outside.
            if not isinstance(fault := run.report.outcome, Fault):
                return run
            if fault.known_to_be == "the_clock":
                continue
            self.control(problem, timed=False)
            faults_with_submission += run.report.submission_ran
            if faults_with_submission == 2:
                verdict = Verdict.OUT_OF_MEMORY if "out of memory" in fault.cause else Verdict.RUNTIME_ERROR
                message = (
                    f"The judge failed twice beside this submission, and works without it: {fault.cause}"
                )
                return Run(RunReport(outcome=Failure(verdict=verdict, message=message)), run.log)
        raise JudgeFault(run.reason)

    def control(self, problem: Problem, *, timed: bool = True) -> Measurement:
        """The problem as its own submission, in fp32."""
        for last in (False, True):
            run = self._torch(problem, "fp32", "fp32", timed)
            if isinstance(outcome := run.report.outcome, Measurement):
                return outcome
            if not last:
                self.require_health()
        if problem.matmul:
            raise JudgeFault(f"torch's baseline could not be measured: {run.reason}")
        raise BadReference(f"The reference fails as its own submission. {run.reason}")

    def torch(self, problem: Problem, mode: TorchMode, coarsest: Precision) -> Measurement | None:
        """None if the reference fails in that mode."""
        for _ in range(2):
            run = self._torch(problem, mode, coarsest, timed=True)
            if not (isinstance(outcome := run.report.outcome, Fault) or run.was_killed):
                return outcome if isinstance(outcome, Measurement) else None
        raise JudgeFault(f"torch's baseline could not be measured: {run.reason}")

    def require_health(self) -> None:
        for _ in range(2):
            control = self._torch(_HEALTH_CHECK, "fp32", "fp32", timed=False)
            if isinstance(control.report.outcome, Measurement):
                return
        raise DeviceUnhealthy(f"{self._device.name} fails on torch's own product: {control.reason}")

    def _torch(self, problem: Problem, mode: TorchMode, coarsest: Precision, timed: bool) -> Run:
        options = RunOptions(
            precision=coarsest,
            call_seconds=_TORCHS_SECONDS,
            setup_seconds=SECONDS_WITH_JIT if mode == "compile" else 0,
            load_seconds=_TORCHS_SECONDS,
            timed=timed,
            is_torch=True,
        )
        for _ in range(_ATTEMPTS):
            run = self._once(problem, Bundle(baseline_script(mode), self._device.arch), options)
            if not (isinstance(fault := run.report.outcome, Fault) and fault.known_to_be == "the_clock"):
                return run
        raise JudgeFault(run.reason)

    def _once(self, problem: Problem, bundle: Bundle, options: RunOptions, library_free: bool = False) -> Run:
        run = self._processes.run(problem, bundle, options, library_free=library_free)
        if isinstance(fault := run.report.outcome, Fault) and fault.known_to_be == "lack_of_memory":
            raise JudgeFault(fault.cause)
        if isinstance(fault, Fault) and fault.known_to_be == "the_reference":
            raise BadReference(f"The reference failed on later inputs. {fault.cause}")
        return run
