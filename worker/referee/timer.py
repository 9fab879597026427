"""From windows to a call's time, and to the device's part of it."""

from dataclasses import dataclass
from operator import attrgetter

from kerneljudge.result import Timing
from worker.ipc.description import FEW_ELEMENTS
from worker.ipc.layout import MIB, WINDOW_MS
from worker.referee.clock import NotQueued, Window, call_counts
from worker.referee.samples import LEAST_CALL_MS, LEAST_DEVICE_MS, LEAST_WINDOWS, TimingSamples, less_handover
from worker.referee.windows import CheckedWindows

_BUDGET_SECONDS = {"cuda": 1.0, "cpu": 0.4}
_UNRANKED_WINDOW_MS = WINDOW_MS / 2
_FIRST_LAUNCH_MS = 0.1
"""What a window's first call takes beyond the others. Left in, it makes the count grow in several steps."""
_SLOW_MS = 100.0
"""If no call was quicker than this, one window gives the time."""
_LAUNCHES_MATTER_MS = {"call": 1.0, "device": 50.0}
"""Below this a call gets a device time too, by what is ranked."""
_QUEUE_ATTEMPTS = 4
_QUEUE_MS, _QUEUE_CALLS = 20.0, 3
"""A call has had to wait if it is not made within this time, plus that of so many calls."""
_LONE_WINDOWS = 9
_LEAST_LAUNCH_MS, _LAUNCH_SHARE, _MOST_LAUNCH_MS = 0.03, 0.1, 0.3
"""A call alone in its window is longer, as no earlier call hides its launches, and a long one has more."""
_COLD_HOST_MS, _FEW_WEIGHT_BYTES = 0.6, 16 * MIB
"""Unless it is queued, the host's caches are cold too. That is allowed for where the weights cost nothing."""
_median = attrgetter("median_ms")


@dataclass(frozen=True)
class Times:
    call: Timing
    device: Timing | None
    waits_for_device: bool | None


class Timer:
    def __init__(self, windows: CheckedWindows) -> None:
        self._windows = windows
        self._description = windows.description
        self._options = windows.bench.options
        self._counts = call_counts(self._description.layout.slots if self._options.timed else 1)
        self._can_queue = self._options.timed and windows.overheads.queued_handover is not None
        self._calls = 1
        """In a window. That many slots hold inputs of this workload."""
        self._queue_ms: float | None = None

    def measure(self) -> Times:
        by_device = self._options.timing == "device" and self._can_queue
        call, device, waits = self._call_time(ranked=self._options.timed and not by_device), None, None
        wanted = by_device or not self._options.is_torch
        if self._can_queue and wanted and call.median_ms < _LAUNCHES_MATTER_MS[self._options.timing]:
            device = self._device_time(call.median_ms, ranked=by_device)
            waits = device is None
        if by_device and not device:
            call = self._call_time(ranked=True)
        if alone := self._longer_alone(min(call, device or call, key=_median)):
            call, device = max(call, alone, key=_median), device and alone
        return Times(call, device, waits)

    def _call_time(self, *, ranked: bool) -> Timing:
        least_ms = WINDOW_MS if ranked else _UNRANKED_WINDOW_MS
        window = self._window(self._calls)
        samples = self._samples(self._calls, ranked=ranked)
        while True:
            # Any short window raises the count, so stalling in the first ones cannot keep windows short.
            if window.elapsed_ms < least_ms and self._calls < self._counts[-1]:
                fixed_ms = (self._handover_ms(self._calls) or 0) + _FIRST_LAUNCH_MS
                call_ms = less_handover(window.elapsed_ms, fixed_ms) / self._calls
                wanted = self._calls + (least_ms - window.elapsed_ms) / call_ms
                self._calls = next((count for count in self._counts if count >= wanted), self._counts[-1])
                self._window(self._calls)  # Lets the runner allocate its further outputs.
                samples = self._samples(self._calls, ranked=ranked)
            else:
                samples.add(window.elapsed_ms, disturbed=window.disturbed)
            if samples.complete():
                return samples.timing(self._handover_ms(self._calls))
            window = self._window(self._calls)

    def _device_time(self, call_ms: float, *, ranked: bool) -> Timing | None:
        """The runner makes a window's calls while the device is held back, so they run without gaps."""
        # A call that has to wait runs on the inputs that lie in its slot, so those must be valid ones.
        self._queue_ms, calls, refusals = _QUEUE_MS + _QUEUE_CALLS * call_ms, self._calls, 0
        for _ in range(_QUEUE_ATTEMPTS):
            try:
                samples = self._samples(calls, ranked=ranked)
                while not samples.complete():
                    window = self._window(calls)
                    samples.add(window.elapsed_ms, disturbed=window.disturbed)
                return samples.timing(self._handover_ms(calls))
            except NotQueued as stopped:
                # The driver's queue holds only so many launches. A stall of the host does not come twice.
                if stopped.calls:
                    calls = max(each for each in self._counts if each <= max(1, 0.75 * stopped.calls))
                elif (refusals := refusals + 1) == 2:
                    break
        self._queue_ms = None
        return None

    def _longer_alone(self, shared: Timing) -> Timing | None:
        """A window's calls share their weights, so one launch could have read them once for all."""
        weight_bytes = self._description.weight_bytes
        if self._calls == 1 or not weight_bytes or self._options.is_torch:
            return None
        launch_ms = min(_LEAST_LAUNCH_MS + _LAUNCH_SHARE * shared.median_ms, _MOST_LAUNCH_MS)
        if self._queue_ms is None and weight_bytes < _FEW_WEIGHT_BYTES:
            launch_ms = _COLD_HOST_MS
        alone = self._samples(1, ranked=True)
        for _ in range(_LONE_WINDOWS):  # Noise only adds, so one quick window settles it.
            try:
                window = self._window(1)
            except NotQueued:
                self._queue_ms = None
                return self._longer_alone(shared)
            if less_handover(window.elapsed_ms, self._handover_ms(1)) - launch_ms <= shared.median_ms:
                return None
            alone.add(window.elapsed_ms, disturbed=window.disturbed)
        return alone.timing(self._handover_ms(1), launch_ms)

    def _samples(self, calls: int, *, ranked: bool) -> TimingSamples:
        oracle, outputs = self._windows.oracle, self._description.signature.outputs
        slow = self._windows.quickest_ms > _SLOW_MS and min(each.elements for each in outputs) >= FEW_ELEMENTS
        if slow or (self._options.timed and not ranked):
            least, most = 1, 1
        else:
            least, most = LEAST_WINDOWS, oracle.most_windows if ranked else LEAST_WINDOWS
        budget = _BUDGET_SECONDS[self._description.layout.device]
        least_ms = LEAST_CALL_MS if self._queue_ms is None else LEAST_DEVICE_MS
        return TimingSamples(calls, budget, oracle.stable_error, most, least, least_ms)

    def _window(self, calls: int) -> Window:
        window = self._windows.run(self._description.timed, calls, queue_ms=self._queue_ms)
        self._windows.checker.check_precision()
        if window.disturbed:
            self._windows.insist_on_quiet()
        return window

    def _handover_ms(self, calls: int) -> float | None:
        overheads = self._windows.overheads
        handover = overheads.handover if self._queue_ms is None else overheads.queued_handover
        return handover.ms(calls) if handover and self._options.timed else None
