"""Collects window times until their median can be trusted."""

import math
from time import perf_counter

import numpy

from kerneljudge.result import Timing

_MIN_WINDOWS, _USUAL_WINDOWS, _MAX_WINDOWS = 3, 6, 50
_LEAST_SHARE = 0.1
"""Of a window. What is left below this after the hand-over is the clock's noise."""
_IMPOSSIBLE_HANDOVER = 1.5
_PATIENCE = 3
"""How many budgets to wait for another process to leave the device alone."""


class HandoverTooLong(RuntimeError):
    """A window with no work in it took far longer than one with work, so it was measured under load."""


def less_handover(window_ms: float, handover_ms: float | None) -> float:
    return max(window_ms - (handover_ms or 0), _LEAST_SHARE * window_ms)


class TimingSamples:
    def __init__(self, calls: int, budget_seconds: float, stable_error: float) -> None:
        self.calls = calls
        self._stable_error = stable_error
        self._budget_seconds = budget_seconds
        self._began = perf_counter()
        self._quiet: list[float] = []
        self._disturbed: list[float] = []

    def add(self, window_ms: float, *, disturbed: bool) -> None:
        (self._disturbed if disturbed else self._quiet).append(window_ms)

    def complete(self, *, quickly: bool = False) -> bool:
        spent = (perf_counter() - self._began) / self._budget_seconds
        count = len(self._quiet)
        if count < _MIN_WINDOWS:
            return len(self._disturbed) >= _MIN_WINDOWS and spent >= _PATIENCE
        if quickly or spent >= 1 or count >= _MAX_WINDOWS:
            return True
        low, median, high = numpy.quantile(self._quiet, [0.25, 0.5, 0.75])
        # For normal noise, the standard error of a median is about the interquartile range over sqrt(n).
        stable = (high - low) / math.sqrt(count) <= self._stable_error * median
        return bool(stable) and (count >= _USUAL_WINDOWS or spent >= 0.25)

    def timing(self, handover_ms: float | None, less_ms: float = 0) -> Timing:
        """With no hand-over, which is when that was disturbed, nothing is subtracted for it."""
        enough = len(self._quiet) >= _MIN_WINDOWS
        windows = self._quiet if enough else self._quiet + self._disturbed[:_MAX_WINDOWS]
        if handover_ms and handover_ms > _IMPOSSIBLE_HANDOVER * numpy.median(windows):
            raise HandoverTooLong(f"the hand-over of {handover_ms:.3g} ms is longer than a timed window")
        samples = [max(0.0, less_handover(each, handover_ms) - less_ms) / self.calls for each in windows]
        p10, median, p90 = numpy.quantile(samples, [0.1, 0.5, 0.9]).tolist()
        return Timing(
            samples_ms=[round(sample, 6) for sample in samples],
            calls_per_window=self.calls,
            median_ms=median,
            p10_ms=p10,
            p90_ms=p90,
            disturbed=not enough or handover_ms is None,
        )
