"""The course of one run: an untimed call for each trial, then timed windows. Every call is checked."""

import contextlib
import math
import secrets
from collections import defaultdict
from collections.abc import Callable
from time import perf_counter

from kerneljudge.result import Timing, Verdict
from worker.ipc.layout import WINDOW_MS
from worker.ipc.quiet import Quiet
from worker.ipc.runner_messages import RunnerRequest, RunnerSetup
from worker.referee.checks import Checker
from worker.referee.claims import Claim, RunnerChannel, parse
from worker.referee.clock import Clock, Window, call_counts
from worker.referee.loaded_problem import LoadedProblem
from worker.referee.protocol import Measurement, Rejected, RunRequest
from worker.referee.samples import TimingSamples, less_handover
from worker.referee.telemetry import GpuTelemetry

_BUDGET_SECONDS = {"cuda": 1.0, "cpu": 0.4}
_MATMUL_ERROR, _REFERENCE_ERROR = 0.002, 0.005
"""Of a median that is stable. A reference's windows cost far more to check."""
_START_SECONDS = 300.0
_SLACK_SECONDS = 1.0
_PROFILER_SECONDS = 5.0
_QUIET_BELOW_MS = 25.0
_LONE_ROUNDS = 4
_LAUNCH_SHARE, _MOST_LAUNCH_MS = 0.1, 0.3
_LEAST_LAUNCH_MS = {"cuda": 0.03, "cpu": _MOST_LAUNCH_MS}
"""A call alone in its window is longer, as no earlier call hides its launches, and a long one has more."""

_WEIGHTS_DIFFER = (
    " ModelNew's weights are not Model's: {} differs. Both are built after the same seed, so create the same "
    "layers and parameters as Model does, in the same order and on the CPU."
)
_RANDOM = (
    " The reference draws random numbers, as dropout does. If your kernel draws its own, they cannot match: "
    "leave those draws to torch, with the same shapes and in the same order."
)


class RunnerDidNotStart(RuntimeError):
    """It failed before it had seen the submission."""


class Evaluation:
    def __init__(
        self,
        problem: LoadedProblem,
        runner: RunnerChannel,
        request: RunRequest,
        telemetry: GpuTelemetry | None,
        quiet: Quiet,
    ) -> None:
        self._problem = problem
        self._description = problem.oracle.description
        self._runner = runner
        self._request = request
        self._telemetry = telemetry
        self._quiet = quiet
        self._quiet_below_ms = _QUIET_BELOW_MS
        self._checker = Checker(problem.oracle, problem.buffers, request.precision)
        self._late = f"One call of forward took longer than {request.call_seconds:g} s."
        self.seconds: dict[str, float] = defaultdict(float)

    def calibrate(self) -> None:
        """Everything that has to happen while the runner has loaded no user's text."""
        buffers = self._problem.buffers
        self._quiet.ask(True)
        self._problem.oracle.pause()
        buffers.wipe()
        setup = RunnerSetup(
            layout=buffers.layout, dtype=self._request.problem.dtype, model=self._description.model
        )
        self._runner.tell(setup.model_dump_json().encode(), [buffers.arena.descriptor])
        try:
            parse(self._runner.hear(_START_SECONDS, "it did not answer"))
            self._clock = Clock(buffers, self._runner, self._request.runner_pid)
        except Rejected as rejected:
            raise RunnerDidNotStart("The runner did not start.") from rejected
        self._quiet.ask(False)

    def run(self, before_timing: Callable[[], None]) -> Measurement:
        began, seconds = perf_counter(), self._request.load_seconds
        late = f"Importing the script and ModelNew() took longer than {seconds:g} s."
        self._ask(RunnerRequest(do="load"), late)
        self.seconds["load"] = perf_counter() - began
        try:
            self._trials()
            before_timing()
            timing = self._timing()
        except Rejected as rejected:
            if rejected.failure.mismatch:
                rejected.failure.message += self._likely_cause()
            raise
        claim = self._report()
        copy_ms = claim.copy_ms
        if claim.kernels and claim.kernels.own and claim.kernels.total > 1:
            self._checked_window(self._description.timed, 1, profile=True, extra_seconds=_PROFILER_SECONDS)
            claim = self._report()
        if timing.median_ms > self._request.call_seconds * 1000:
            raise Rejected(Verdict.TIMEOUT, self._late)
        return Measurement(
            precision=self._checker.limit.precision,
            weak=self._checker.limit.weak,
            accuracy=self._checker.accuracy,
            timing=timing.model_copy(update={"output_copy_ms": copy_ms}),
            own_code_ran=claim.own_code_ran,
            library_work=claim.library_work,
            replaced_an_operator=claim.replaced_an_operator,
            kernels=claim.kernels,
        )

    def _likely_cause(self) -> str:
        """Of a wrong answer. Comparing weights takes 0.1 s, which a right one is spared."""
        model = self._description.model
        if model and model.weights:
            with contextlib.suppress(Rejected):
                if name := self._ask(RunnerRequest(do="weights"), "").different_weight:
                    return _WEIGHTS_DIFFER.format(name)
        return _RANDOM if self._description.layout.signature.random else ""

    def _report(self) -> Claim:
        return self._ask(RunnerRequest(do="report"), "The script did not answer after its last call.")

    def _ask(self, request: RunnerRequest, if_late: str) -> Claim:
        self._runner.tell(request.model_dump_json().encode())
        return parse(self._runner.hear(self._request.load_seconds, if_late))

    def _trials(self) -> None:
        # The first call may compile, tune or test itself, so what runs is observed only after it.
        self._checked_window(0, 1, extra_seconds=self._request.setup_seconds)
        self.seconds["first_call"] = self.seconds["calls"]
        for trial in range(1, len(self._description.trials)) or [0]:
            self._checked_window(trial, 1, observe=True)
        # Only now is precision judged: a dropped term errs like bf16, and only integers tell them apart.
        self._checker.check_precision()

    def _timing(self) -> Timing:
        timing = self._time(call_counts(self._description.layout.slots))
        model = self._description.model
        if timing.calls_per_window > 1 and model and model.weight_bytes:
            # A window's calls share their weights, so one launch could have served them all.
            return self._time_alone(timing.median_ms) or timing
        return timing

    def _time_alone(self, shared_ms: float) -> Timing | None:
        """None if a call alone in its window is as quick."""
        least_ms = _LEAST_LAUNCH_MS[self._description.layout.device]
        launch_ms = min(least_ms + _LAUNCH_SHARE * shared_ms, _MOST_LAUNCH_MS)
        rounds = []
        # Noise only adds, and the first few windows after a change of count have more of it.
        for _ in range(_LONE_ROUNDS):
            rounds.append(alone := self._time([1], less_ms=launch_ms, quickly=True))
            if min(alone.samples_ms) <= shared_ms:
                return None
            if alone.disturbed:
                break
        return min(rounds, key=lambda each: (each.disturbed, each.median_ms))

    def _time(self, counts: list[int], *, less_ms: float = 0, quickly: bool = False) -> Timing:
        timed = self._description.timed
        budget = _BUDGET_SECONDS[self._description.layout.device]
        error = _REFERENCE_ERROR if self._description.model else _MATMUL_ERROR
        samples = TimingSamples(1, budget, error)
        while not samples.complete(quickly=quickly):
            window = self._checked_window(timed, samples.calls)
            self._checker.check_precision()
            if window.disturbed:
                # Builds that fill their cores push the judge's other processes onto the timing cores.
                self._quiet_below_ms = math.inf
                self._quiet.ask(True)
            # Any short window raises the count, so stalling in the first ones cannot keep windows short.
            if window.elapsed_ms < WINDOW_MS and samples.calls < counts[-1]:
                call_ms = less_handover(window.elapsed_ms, self._handover_ms(samples.calls)) / samples.calls
                wanted = samples.calls + (WINDOW_MS - window.elapsed_ms) / call_ms
                calls = next((count for count in counts if count >= wanted), counts[-1])
                self._checked_window(timed, calls)  # Lets the runner allocate its further outputs.
                samples = TimingSamples(calls, budget, error)
            else:
                samples.add(window.elapsed_ms, disturbed=window.disturbed)
        return samples.timing(self._handover_ms(samples.calls), less_ms)

    def _handover_ms(self, calls: int) -> float | None:
        return self._clock.handover.ms(calls) if self._clock.handover else None

    def _checked_window(
        self,
        trial: int,
        calls: int,
        *,
        observe: bool = False,
        profile: bool = False,
        extra_seconds: float = 0,
    ) -> Window:
        oracle, seed = self._problem.oracle, secrets.randbits(62)
        scalars = oracle.generate(trial, calls, seed)
        oracle.pause()
        request = RunnerRequest(
            do="window", calls=calls, observe=observe, profile=profile, scalars=scalars, seed=seed
        )
        # Only calls of a few milliseconds share a window, so one timeout serves them all.
        seconds = self._request.call_seconds + extra_seconds + _SLACK_SECONDS
        window = self._clock.window(request, seconds, self._late)
        self._quiet.ask(window.elapsed_ms < self._quiet_below_ms)
        if self._telemetry:
            self._telemetry.read()
        self.seconds["calls"] += window.elapsed_ms / 1000
        began = perf_counter()
        self._checker.check(window, trial)
        self.seconds["checks"] += perf_counter() - began
        return window
