"""Runs submissions in turn on one device, times torch beside them, and decides who is to blame."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import monotonic, perf_counter

from common.files import locked
from common.settings import Settings
from kerneljudge.diagnosis import Diagnosis
from kerneljudge.request import GradeRequest
from kerneljudge.result import Conditions, Result, Verdict
from problems import Instance, Reference, get_matmul, instance_of
from worker.build.bundle import Bundle
from worker.diagnose.diagnoser import Diagnoser
from worker.execute.baselines import BaselineKind, Baselines, baseline_script
from worker.execute.device_processes import DeviceProcesses, Run, RunOptions
from worker.execute.errors import DeviceUnhealthy, JudgeFault, ReferenceFault
from worker.execute.first_call import SECONDS_WITH_JIT, first_call_seconds
from worker.extension import ExtensionSpec
from worker.hardware.devices import Device
from worker.ipc.description import Description, is_one_operator
from worker.referee.protocol import Failure, Fault, Measurement, RunReport
from worker.sandbox import Launcher, warm_launcher

_BASELINE_CALL_SECONDS = 120.0
_IDLE_SECONDS = 30
_FAULT_SECONDS = 3600
"""How long a bad reference is not tried again. A missing package may have been installed by then."""
_DOUBTFUL_SPEEDUP = 1.5
"""Beyond this, a baseline is measured a second time. Not every kind of load can be seen."""
_HEALTH_CHECK = Instance(get_matmul(2), "small")


@dataclass(frozen=True)
class Success:
    measured: Measurement
    class_baseline: Measurement
    fp32_baseline: Measurement
    """In a half dtype, both baselines are torch in that dtype."""
    compile_baseline: Measurement | None = None
    sees_launches: bool = True
    library_free: bool | None = None
    """None where ranking does not ask for it."""


@dataclass
class Execution:
    outcome: Success | Failure | ExtensionSpec
    """A spec is what the script asked for and has to be built."""
    log: str
    description: Description | None
    """Of a reference."""
    conditions: Conditions | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    called_library: str | None = None


class DeviceExecutor:
    """Raises JudgeFault, ReferenceFault or DeviceUnhealthy for what is not a submission's doing."""

    def __init__(self, settings: Settings, device: Device, launcher: Launcher | None = None) -> None:
        self.device = device
        self._settings = settings
        self._owns_launcher = launcher is None
        self._launcher = launcher or warm_launcher(settings)
        self._baselines = Baselines(settings, device)
        self._processes = DeviceProcesses(settings, device, self._launcher)
        self._diagnoser = Diagnoser(settings, device, self._launcher)
        self._busy = threading.Lock()
        self._idle = threading.Timer(_IDLE_SECONDS, self._release)
        self._bad_references: dict[str, tuple[float, str]] = {}
        self._lacking_baselines: set[tuple[str, BaselineKind]] = set()

    def run(self, request: GradeRequest, bundle: Bundle) -> Execution:
        instance = instance_of(request)
        setup_seconds = first_call_seconds(bundle)
        options = RunOptions(request.precision, request.timeout, setup_seconds, self._settings.load_seconds)
        with self._turn(instance):
            began = perf_counter()
            description = self._processes.description(instance)
            described = perf_counter()
            fp32 = self._baseline(instance, "fp32")
            started = perf_counter()
            model = description.model if description else None
            needs_absence = self.device.kind == "cuda" and is_one_operator(model)
            called = bundle.called_library
            run = self._run_until_settled(instance, bundle, options, needs_absence and not called)
            if run.missed_library:
                called, run = run.missed_library, self._run_until_settled(instance, bundle, options, False)
            ended = perf_counter()
            outcome: Success | Failure | ExtensionSpec
            if isinstance(measured := run.report.outcome, Measurement):
                fp32 = self._confirmed(instance, "fp32", fp32, measured)
                same_class = self._class_baseline(instance, measured, fp32)
                compiled = self._optional_baseline(instance, "compile") if request.compile_baseline else None
                library_free = run.library_free if needs_absence else None
                outcome = Success(measured, same_class, fp32, compiled, run.sees_launches, library_free)
            else:
                assert isinstance(measured, Failure)
                outcome = run.wanted or measured
            seconds = {"run": ended - started, "baseline": started - described + perf_counter() - ended}
            seconds |= {"reference": described - began} if description else {}
            return Execution(
                outcome, run.log, description, run.report.conditions, run.report.seconds | seconds, called
            )

    def check(self, instance: Instance) -> tuple[Description | None, Measurement]:
        """What the judge makes of a reference, and torch's time on a problem."""
        with self._turn(instance):
            return self._processes.description(instance), self._baseline(instance, "fp32")

    def diagnose(
        self, result: Result, instance: Instance, description: Description | None, bundle: Bundle
    ) -> Diagnosis:
        with self._turn(instance):
            return self._diagnoser.diagnose(result, instance, description, bundle)

    def close(self) -> None:
        """May be called from another thread, and then ends the run in progress."""
        self._diagnoser.interrupt()
        self._processes.interrupt()
        with self._busy:
            self._idle.cancel()
            self._processes.close()
        if self._owns_launcher:
            self._launcher.close()

    @contextlib.contextmanager
    def _turn(self, instance: Instance) -> Iterator[None]:
        # The file keeps a `grade` and a server on one machine from timing at once on the same GPU.
        on_gpu, lock_file = self.device.kind == "cuda", self._settings.cache / f"{self.device.uuid}.lock"
        with self._busy, locked(lock_file) if on_gpu else contextlib.nullcontext():
            now = monotonic()
            self._bad_references = {key: bad for key, bad in self._bad_references.items() if bad[0] > now}
            if known := self._bad_references.get(instance.digest):
                raise ReferenceFault(known[1])
            self._idle.cancel()
            try:
                yield
            except ReferenceFault as fault:
                self._require_health()
                self._bad_references[instance.digest] = (monotonic() + _FAULT_SECONDS, str(fault))
                raise
            finally:
                self._idle = threading.Timer(_IDLE_SECONDS, self._release)
                self._idle.daemon = True
                self._idle.start()

    def _release(self) -> None:
        with self._busy:
            if self._idle is threading.current_thread() and not self._processes.interrupted:
                self._processes.release()

    def _run_until_settled(
        self, instance: Instance, bundle: Bundle, options: RunOptions, library_free: bool
    ) -> Run:
        """Trainers mask our faults, so a fault that follows a submission around counts as its own."""
        faults_with_submission = 0
        for attempt in range(3):
            run = self._run_once(instance, bundle, options, library_free)
            if run.was_killed and attempt == 0:
                continue  # Perhaps from outside.
            if not isinstance(fault := run.report.outcome, Fault):
                return run
            if fault.known_to_be == "the_clock":
                continue
            self._time_torch(instance, "fp32")  # The control.
            faults_with_submission += run.report.submission_ran
            if faults_with_submission == 2:
                verdict = Verdict.OUT_OF_MEMORY if "out of memory" in fault.cause else Verdict.RUNTIME_ERROR
                message = (
                    f"The judge failed twice beside this submission, and works without it: {fault.cause}"
                )
                return Run(RunReport(outcome=Failure(verdict=verdict, message=message)), run.log)
        raise JudgeFault(run.reason)

    def _run_once(
        self, instance: Instance, bundle: Bundle, options: RunOptions, library_free: bool = False
    ) -> Run:
        run = self._processes.run(instance, bundle, options, library_free=library_free)
        if isinstance(fault := run.report.outcome, Fault) and fault.known_to_be == "lack_of_memory":
            raise JudgeFault(fault.cause)
        if isinstance(fault, Fault) and fault.known_to_be == "the_reference":
            raise ReferenceFault(f"The reference failed on later inputs. {fault.cause}")
        return run

    def _require_health(self) -> None:
        for _ in range(2):
            control = self._run_torch(_HEALTH_CHECK, "fp32")
            if isinstance(control.report.outcome, Measurement):
                return
        raise DeviceUnhealthy(f"{self.device.name} fails on torch's own product: {control.reason}")

    def _class_baseline(self, instance: Instance, measured: Measurement, fp32: Measurement) -> Measurement:
        """Never slower than the fp32 one, whose arithmetic every class allows."""
        kind = measured.precision
        if kind in ("tf32", "bf16") and (coarser := self._optional_baseline(instance, kind)):
            return _faster(fp32, self._confirmed(instance, kind, coarser, measured))
        return fp32

    def _confirmed(
        self, instance: Instance, kind: BaselineKind, baseline: Measurement, measured: Measurement
    ) -> Measurement:
        # A coarser class is faster than the fp32 baseline for a known reason.
        comparable = kind == (measured.precision or "fp32")
        doubtful = comparable and baseline.timing.median_ms > _DOUBTFUL_SPEEDUP * measured.timing.median_ms
        if not doubtful or self._baselines.is_confirmed(instance, kind):
            return baseline
        return self._baselines.keep(instance, kind, self._time_torch(instance, kind))

    def _optional_baseline(self, instance: Instance, kind: BaselineKind) -> Measurement | None:
        """Not every reference runs under autocast or torch.compile."""
        if (instance.digest, kind) not in self._lacking_baselines:
            with contextlib.suppress(ReferenceFault):
                return self._baseline(instance, kind)
            self._lacking_baselines.add((instance.digest, kind))
        return None

    def _baseline(self, instance: Instance, kind: BaselineKind) -> Measurement:
        kept = self._baselines.get(instance, kind)
        return kept or self._baselines.keep(instance, kind, self._time_torch(instance, kind))

    def _time_torch(self, instance: Instance, kind: BaselineKind) -> Measurement:
        for last in (False, True):
            run = self._run_torch(instance, kind)
            if isinstance(outcome := run.report.outcome, Measurement):
                return outcome
            if not last:
                self._require_health()
        if isinstance(instance.problem, Reference):
            raise ReferenceFault(f"The reference fails as its own submission. {run.reason}")
        raise JudgeFault(f"torch's baseline could not be measured: {run.reason}")

    def _run_torch(self, instance: Instance, kind: BaselineKind) -> Run:
        options = RunOptions(
            precision="fp32" if kind == "fp32" else None,
            call_seconds=_BASELINE_CALL_SECONDS,
            setup_seconds=SECONDS_WITH_JIT if kind == "compile" else 0,
            load_seconds=_BASELINE_CALL_SECONDS,
        )
        return self._run_once(instance, Bundle(baseline_script(instance, kind), self.device.arch), options)


def _faster(*measurements: Measurement) -> Measurement:
    return min(measurements, key=lambda each: each.timing.median_ms)
