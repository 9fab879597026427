"""The course of one run: three untimed trials, then timed windows, every call of which is checked too."""

from collections import defaultdict
from time import perf_counter

import numpy

from kerneljudge.result import Trial, Verdict
from worker.ipc.channel import encode
from worker.ipc.layout import WINDOW_MS
from worker.ipc.quiet import Quiet
from worker.referee.buffers import TrialBuffers
from worker.referee.checks import Checker
from worker.referee.claims import RunnerChannel, parse
from worker.referee.clock import Clock, Window, call_counts
from worker.referee.protocol import Measurement, Rejected, RunRequest
from worker.referee.samples import TimingSamples
from worker.referee.telemetry import GpuTelemetry

_BUDGET_SECONDS = {"cuda": 2.0, "cpu": 0.4}
_START_SECONDS = 300.0
_SLACK_SECONDS = 1.0
_EMPTY_WINDOWS = 40
_QUIET_BELOW_MS = 25.0


class RunnerDidNotStart(RuntimeError):
    """It failed before it had seen the submission."""


class Evaluation:
    def __init__(
        self,
        buffers: TrialBuffers,
        runner: RunnerChannel,
        request: RunRequest,
        telemetry: GpuTelemetry | None,
        quiet: Quiet,
    ) -> None:
        self._buffers = buffers
        self._runner = runner
        self._request = request
        self._telemetry = telemetry
        self._quiet = quiet
        self._checker = Checker(buffers, request.precision)
        self._late = f"One call of forward took longer than {request.call_seconds:g} s."
        self.seconds: dict[str, float] = defaultdict(float)

    def calibrate(self) -> None:
        """Everything that has to happen while no submission is alive."""
        self._quiet.ask(True)
        self._buffers.wipe()
        self._runner.tell(
            encode({"problem": self._request.problem, "size": self._request.size}),
            [self._buffers.arena.descriptor],
        )
        try:
            parse(self._runner.hear(_START_SECONDS, "it did not answer"))
        except Rejected as rejected:
            raise RunnerDidNotStart("The runner did not start.") from rejected
        self._clock = Clock(self._buffers, self._runner)
        self._quiet.ask(False)

    def run(self) -> Measurement:
        request = self._request
        began = perf_counter()
        self._runner.tell(encode({"do": "load"}))
        late = f"Importing the script and ModelNew() took longer than {request.load_seconds:g} s."
        parse(self._runner.hear(request.load_seconds, late))
        self.seconds["load"] = perf_counter() - began

        self._checked_window("normal", 1, extra_seconds=request.setup_seconds)
        # Before precision is judged: a dropped term errs like bf16, and only integers tell them apart.
        self._checked_window("integers", 1, observe=True)
        self._checker.check_precision()
        self._checked_window("uniform", 1, observe=True)
        samples = self._time()

        self._runner.tell(encode({"do": "report"}))
        claim = parse(
            self._runner.hear(request.load_seconds, "The script did not answer after its last call.")
        )
        handover_ms = (
            self._measure_handover(samples.calls) if request.handover_ms is None else request.handover_ms
        )
        timing = samples.timing(handover_ms).model_copy(update={"output_copy_ms": claim.copy_ms})
        if timing.median_ms > request.call_seconds * 1000:
            raise Rejected(Verdict.TIMEOUT, self._late)
        return Measurement(
            precision=self._checker.precision,
            accuracy=self._checker.accuracy,
            timing=timing,
            handover_ms=handover_ms,
            own_code_ran=claim.own_code_ran,
            library_work=claim.library_work,
        )

    def _time(self) -> TimingSamples:
        counts = call_counts(self._buffers.layout.slots)
        budget = _BUDGET_SECONDS[self._buffers.layout.device]
        samples = TimingSamples(1, budget)
        while not samples.complete():
            window = self._checked_window("normal", samples.calls)
            self._checker.check_precision()
            # Any short window raises the count, so stalling in the first ones cannot keep windows short.
            if window.elapsed_ms < WINDOW_MS and samples.calls < counts[-1]:
                wanted = samples.calls * WINDOW_MS / window.elapsed_ms
                calls = next((count for count in counts if count >= wanted), counts[-1])
                self._checked_window("normal", calls)  # Lets the runner allocate its further outputs.
                samples = TimingSamples(calls, budget)
            else:
                samples.add(window.elapsed_ms, disturbed=window.disturbed)
        return samples

    def _checked_window(
        self, trial: Trial, calls: int, *, observe: bool = False, extra_seconds: float = 0
    ) -> Window:
        self._buffers.generate_inputs(trial, calls)
        seconds = calls * self._request.call_seconds + extra_seconds + _SLACK_SECONDS
        window = self._clock.window(calls, seconds, self._late, observe=observe)
        self._quiet.ask(window.elapsed_ms < _QUIET_BELOW_MS)
        if self._telemetry:
            self._telemetry.read()
        began = perf_counter()
        self._checker.check(window, trial)
        self.seconds["calls"] += window.elapsed_ms / 1000
        self.seconds["checks"] += perf_counter() - began
        return window

    def _measure_handover(self, calls: int) -> float:
        empty = [
            self._clock.window(calls, _START_SECONDS, self._late, do="empty_window")
            for _ in range(_EMPTY_WINDOWS)
        ]
        # A low quantile: noise only adds, and too large a figure would flatter every later time.
        return float(numpy.quantile([window.elapsed_ms for window in empty], 0.25))
