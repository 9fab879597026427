"""Collects window times until their median can be trusted."""

import math
from time import perf_counter

import numpy

from kerneljudge.result import Timing

_MIN_WINDOWS, _USUAL_WINDOWS, _MAX_WINDOWS = 3, 6, 50
_STABLE_ERROR = 0.002
_SHORTEST_MS = 1e-3
_PATIENCE = 3
"""How many budgets to wait for another process to leave the GPU alone."""


class TimingSamples:
    def __init__(self, calls: int, budget_seconds: float) -> None:
        self.calls = calls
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
        stable = (high - low) / math.sqrt(count) <= _STABLE_ERROR * median
        return bool(stable) and (count >= _USUAL_WINDOWS or spent >= 0.25)

    def timing(self, handover_ms: float) -> Timing:
        disturbed = len(self._quiet) < _MIN_WINDOWS
        windows = self._quiet + self._disturbed[:_MAX_WINDOWS] if disturbed else self._quiet
        samples = [max((window_ms - handover_ms) / self.calls, _SHORTEST_MS) for window_ms in windows]
        p10, median, p90 = numpy.quantile(samples, [0.1, 0.5, 0.9]).tolist()
        return Timing(
            samples_ms=[round(sample, 6) for sample in samples],
            calls_per_window=self.calls,
            median_ms=median,
            p10_ms=p10,
            p90_ms=p90,
            disturbed=disturbed,
        )
