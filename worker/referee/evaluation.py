"""The course of one run: an untimed call for each trial, then timed windows. Every call is checked."""

import contextlib
import math
import secrets
from collections import defaultdict
from collections.abc import Callable
from time import perf_counter
from typing import Literal

from kerneljudge.result import Timing, Verdict
from worker.ipc.layout import WINDOW_MS
from worker.ipc.quiet import Quiet
from worker.ipc.runner_messages import RunnerRequest, RunnerSetup
from worker.referee.checks import Checker
from worker.referee.claims import Claim, RunnerChannel, parse
from worker.referee.clock import Clock, Window, call_counts
from worker.referee.loaded_problem import LoadedProblem
from worker.referee.protocol import Measurement, Observation, Rejected, RunRequest
from worker.referee.samples import TimingSamples, less_handover
from worker.referee.telemetry import GpuTelemetry

_BUDGET_SECONDS = {"cuda": 1.0, "cpu": 0.4}
_START_SECONDS = 300.0
_SLACK_SECONDS = 1.0
_PROFILER_SECONDS = 5.0
_WATCHING_SECONDS_PER_OPERATOR = 0.02
"""Our own time in a watched call, which is longest where untimed gradings share the GPU."""
_QUIET_BELOW_MS = 25.0
_LONE_ROUNDS = 4
_LAUNCH_SHARE, _MOST_LAUNCH_MS = 0.1, 0.3
_LEAST_LAUNCH_MS = {"cuda": 0.03, "cpu": _MOST_LAUNCH_MS}
"""A call alone in its window is longer, as no earlier call hides its launches, and a long one has more."""

_UNPAIRED = " ModelNew has no counterpart of Model's {}: create the same layer, or a parameter of that shape."
_NO_DEFAULTS = " Weights that start as ones or zeros have secret values here, so a kernel must use them."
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
        self._options = options = request.options
        self._runner_pid = request.runner_pid
        self._telemetry = telemetry
        self._quiet = quiet
        self._quiet_below_ms = _QUIET_BELOW_MS * options.timed
        self._checker = Checker(problem.oracle, problem.buffers, options)
        self._late = f"One call of forward took longer than {options.call_seconds:g} s."
        self.seconds: dict[str, float] = defaultdict(float)

    def prepare(self) -> None:
        """Everything that has to happen while the runner has loaded no user's text."""
        buffers, description, timed = self._problem.buffers, self._description, self._options.timed
        self._quiet.ask(timed)
        self._problem.oracle.pause()
        buffers.wipe()
        setup = RunnerSetup(
            layout=buffers.layout,
            recipe=description.recipe,
            counted_from=description.counted_from,
            timed=timed,
        )
        self._runner.tell(setup.model_dump_json().encode(), [buffers.arena.descriptor])
        try:
            parse(self._runner.hear(_START_SECONDS, "it did not answer"))
            self._clock = Clock(buffers, self._runner, self._runner_pid, timed)
        except Rejected as rejected:
            raise RunnerDidNotStart("The runner did not start.") from rejected
        self._quiet.ask(False)

    def run(self, before_timing: Callable[[], None]) -> Measurement:
        began, options = perf_counter(), self._options
        late = f"Importing the script and ModelNew() took longer than {options.load_seconds:g} s."
        self._ask(RunnerRequest(do="load"), late)
        self.seconds["load"] = perf_counter() - began
        try:
            self._trials_with_the_right_weights()
            before_timing()
            timing = self._timing() if options.timed else self._time([1], quickly=True)
        except Rejected as rejected:
            if rejected.failure.mismatch and self._description.signature.random:
                rejected.failure.message += _RANDOM
            raise
        if timing.median_ms > options.call_seconds * 1000:
            raise Rejected(Verdict.TIMEOUT, self._late)
        claim = self._report()
        return Measurement(
            precision=self._checker.precision,
            accuracy=self._checker.accuracy,
            timing=timing.model_copy(update={"output_copy_ms": claim.copy_ms}),
            seen=claim.seen if options.is_torch else self._closer_look(claim.seen),
        )

    def _closer_look(self, seen: Observation) -> Observation:
        """After the timing, by when a script may have changed its ways, as by capturing a graph."""
        timed, kernels = self._description.timed, seen.kernels
        if not self._description.one_operator and seen.own_code_ran:
            self._checked_window(timed, 1, observe="operators")
        if self._options.timed and kernels and kernels.own and kernels.total > 1:
            self._checked_window(timed, 1, profile=True, extra_seconds=_PROFILER_SECONDS)
        self._checker.check_precision()
        return self._report().seen

    def _report(self) -> Claim:
        return self._ask(RunnerRequest(do="report"), "The script did not answer after its last call.")

    def _ask(self, request: RunnerRequest, if_late: str) -> Claim:
        self._runner.tell(request.model_dump_json().encode())
        return parse(self._runner.hear(self._options.load_seconds, if_late))

    def _trials_with_the_right_weights(self) -> None:
        """As built first, since a script may have transposed, scaled or packed what it was given."""
        try:
            return self._trials()
        except Rejected as rejected:
            if self._options.is_torch or not (rejected.failure.mismatch and self._description.weight_bytes):
                raise
            best, passed = rejected, len(self._checker.passed)
        claim = Claim()
        with contextlib.suppress(Rejected):
            claim = self._ask(RunnerRequest(do="pair_weights"), "")
        if claim.weights_copied:
            self._checker = Checker(self._problem.oracle, self._problem.buffers, self._options)
            try:
                return self._trials()
            except Rejected as rejected:
                best = rejected if len(self._checker.passed) >= passed else best
        if claim.unpaired_weights:
            best.failure.message += _UNPAIRED.format(", ".join(claim.unpaired_weights))
        all_over = not passed and best.failure.mismatch and best.failure.mismatch.wrong_share > 0.5
        if self._description.recipe.constants and all_over:
            best.failure.message += _NO_DEFAULTS
        raise best

    def _trials(self) -> None:
        names = [trial.values.trial for trial in self._description.trials]
        # It takes two watched calls to tell a tensor that the script's kernels write from a constant one.
        for call, trial in enumerate([*range(len(names)), *[self._description.timed] * (3 - len(names))]):
            if call:
                self._checked_window(trial, 1, observe=None if self._options.is_torch else "dataflow")
            else:  # It may compile, tune or test itself.
                self._checked_window(trial, 1, extra_seconds=self._options.setup_seconds)
                self.seconds.setdefault("first_call", self.seconds["calls"])
            # A dropped term errs like bf16, and only integers tell them apart.
            if "integers" not in names[call + 1 :]:
                self._checker.check_precision()

    def _timing(self) -> Timing:
        timing = self._time(call_counts(self._description.layout.slots))
        if timing.calls_per_window > 1 and self._description.weight_bytes:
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
        error = self._problem.oracle.stable_error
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
        observe: Literal["operators", "dataflow"] | None = None,
        profile: bool = False,
        extra_seconds: float = 0,
    ) -> Window:
        oracle, seed = self._problem.oracle, secrets.randbits(62)
        oracle.generate(trial, calls, seed)
        oracle.pause()
        request = RunnerRequest(
            do="window", calls=calls, observe=observe, profile=profile, scalars=oracle.scalars, seed=seed
        )
        # Only calls of a few milliseconds share a window, so one timeout serves them all.
        seconds = self._options.call_seconds + extra_seconds + _SLACK_SECONDS
        if observe:
            seconds += _WATCHING_SECONDS_PER_OPERATOR * sum(use.count for use in self._description.operators)
        window = self._clock.window(request, seconds, self._late)
        self._quiet.ask(window.elapsed_ms < self._quiet_below_ms)
        if self._telemetry:
            self._telemetry.read()
        self.seconds["calls"] += window.elapsed_ms / 1000
        began = perf_counter()
        self._checker.check(window, trial)
        self.seconds["checks"] += perf_counter() - began
        return window
