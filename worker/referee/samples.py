"""Collects window times until their median can be trusted."""

import math
from time import perf_counter

import numpy

from kerneljudge.result import Timing

LEAST_WINDOWS, _USUAL_WINDOWS, _MOST_DISTURBED = 3, 5, 50
_HANDOVER_ERROR_MS = 0.02
"""How far the hand-over of one run lies from the one that is subtracted, 19 times in 20 on an H100."""
_LEAST_SHARE = 0.1
"""Of a window. What is left below this after the hand-over is the clock's noise."""
LEAST_CALL_MS, LEAST_DEVICE_MS = 0.008, 0.001
"""Under what Python and a launch take, and what a launch takes the device. Only a cheat is quicker."""
_SLOWED = 1.05
"""Beside the quickest window of as many calls."""
_IMPOSSIBLE_HANDOVER = 1.5
_PATIENCE = 3
"""How many budgets to wait for another process to leave the device alone."""


class HandoverTooLong(RuntimeError):
    """A window with no work in it took far longer than one with work, so it was measured under load."""


def less_handover(window_ms: float, handover_ms: float | None) -> float:
    return max(window_ms - (handover_ms or 0), _LEAST_SHARE * window_ms)


class TimingSamples:
    def __init__(
        self,
        calls: int,
        budget_seconds: float,
        stable_error: float,
        most_windows: int = 50,
        least_windows: int = LEAST_WINDOWS,
        least_ms: float = LEAST_CALL_MS,
    ) -> None:
        self.calls = calls
        self._most_windows = most_windows
        self._least_windows = least_windows
        self._least_ms = least_ms
        self._stable_error = stable_error
        self._budget_seconds = budget_seconds
        self._began = perf_counter()
        self._quiet: list[float] = []
        self._disturbed: list[float] = []

    def add(self, window_ms: float, *, disturbed: bool) -> None:
        (self._disturbed if disturbed else self._quiet).append(window_ms)

    def complete(self) -> bool:
        spent = (perf_counter() - self._began) / self._budget_seconds
        count = len(self._quiet)
        if count < self._least_windows:
            return len(self._disturbed) >= self._least_windows and spent >= _PATIENCE
        if spent >= 1 or count >= self._most_windows:
            return True
        least, low, median, high, most = numpy.quantile(windows := self._unslowed(), [0, 0.25, 0.5, 0.75, 1])
        if most - least <= self._stable_error * median:
            return True
        # For normal noise, the standard error of a median is about the interquartile range over sqrt(n).
        stable = (high - low) / math.sqrt(len(windows)) <= self._stable_error * median
        return bool(stable) and (len(windows) >= _USUAL_WINDOWS or spent >= 0.25)

    def timing(self, handover_ms: float | None, less_ms: float = 0) -> Timing:
        """With no hand-over, which is when that was disturbed, nothing is subtracted for it."""
        enough = len(self._quiet) >= self._least_windows
        windows = self._unslowed() if enough else self._quiet + self._disturbed[:_MOST_DISTURBED]
        if handover_ms and handover_ms > _IMPOSSIBLE_HANDOVER * numpy.median(windows):
            raise HandoverTooLong(f"the hand-over of {handover_ms:.3g} ms is longer than a timed window")
        calls_ms = ((less_handover(each, handover_ms) - less_ms) / self.calls for each in windows)
        samples = [max(self._least_ms, each) for each in calls_ms]
        p10, median, p90 = numpy.quantile(samples, [0.1, 0.5, 0.9]).tolist()
        return Timing(
            samples_ms=[round(sample, 6) for sample in samples],
            calls_per_window=self.calls,
            median_ms=median,
            p10_ms=p10,
            p90_ms=p90,
            uncertainty=_uncertainty(samples, median, _HANDOVER_ERROR_MS / self.calls),
            disturbed=not enough or handover_ms is None,
        )

    def _unslowed(self) -> list[float]:
        """Short calls go at the host's pace, and a neighbour that nothing here can see may halve that."""
        if self.calls == 1:
            return self._quiet
        quickest = sorted(self._quiet)[:LEAST_WINDOWS]
        return [each for each in self._quiet if each <= max(_SLOWED * quickest[0], quickest[-1])]


def _uncertainty(samples: list[float], median: float, handover_error_ms: float) -> float | None:
    if len(samples) < 2:
        return None
    freedom = len(samples) - 1
    students_t = 1.96 + 2.4 / freedom + 4 / freedom**2  # Its 97.5% quantile, nearly.
    error_of_median = 1.25 * float(numpy.std(samples, ddof=1)) / math.sqrt(len(samples))
    return math.hypot(students_t * error_of_median, handover_error_ms) / median
