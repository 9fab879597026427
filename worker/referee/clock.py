"""One timed window: publish inputs, let the runner go, and sample its outputs when it says it is done."""

import statistics
from dataclasses import dataclass
from itertools import islice
from time import perf_counter
from typing import Any

import numpy
import torch

from worker.ipc.channel import GO
from worker.ipc.layout import Place
from worker.ipc.runner_messages import RunnerRequest
from worker.referee.buffers import TrialBuffers
from worker.referee.claims import RunnerChannel, broken_protocol, parse
from worker.referee.disturbance import Disturbance

_PREPARE_SECONDS = 30.0
_PUBLISH_ROUNDS = 3
_QUIET_EMPTY_WINDOWS, _MOST_EMPTY_WINDOWS = 7, 40
_HEAD_START_MS = 0.25
"""The GPU clears its cache for this long after the runner is told to go, which hides the first launch."""
_FEW_SLOTS, _LONG_HEAD_START_MS = 3, 0.75
"""Large data leaves few calls to share a late launch, and its long checks leave the runner's core cold."""
_LEAD_MS, _CYCLES_PER_MS = 0.2, 2_000_000
"""The GPU waits about this long before a window, so that the rest is queued by then."""
_LEADS = 3
"""How many lengths of that wait are tried in turn, while windows are interrupted."""
_PUBLISH_NOISE_MS = 0.1
"""Less than the two switches, 0.3 ms on an H100, that it takes a runner to get the GPU in between."""


@dataclass(frozen=True)
class Window:
    elapsed_ms: float
    """From the first byte of input to the sample, less what publishing takes on a quiet device."""
    places: list[list[Place]]
    samples: list[torch.Tensor]
    """Like the places, for each output and then each call."""
    disturbed: bool


@dataclass(frozen=True)
class Handover:
    """What a window costs that has no work in it, at the least and the most calls."""

    calls: list[int]
    costs_ms: list[float]

    def ms(self, calls: int) -> float:
        return float(numpy.interp(calls, self.calls, self.costs_ms))


class _HostEvent:
    """As much of a CUDA event as the clock uses."""

    def record(self) -> None:
        self._seconds = perf_counter()

    def synchronize(self) -> None:
        pass

    def elapsed_time(self, later: "_HostEvent") -> float:
        return (later._seconds - self._seconds) * 1000


def call_counts(slots: int) -> list[int]:
    return sorted({min(1 << power, slots) for power in range(slots.bit_length() + 1)})


class Clock:
    """On a GPU it reads the card's own timestamps, so the referee's waking up is in no time."""

    def __init__(
        self, buffers: TrialBuffers, runner: RunnerChannel, runner_pid: int | None, timed: bool
    ) -> None:
        """Call this before the runner has loaded any user's text: it measures what will be subtracted."""
        self._buffers = buffers
        self._runner = runner
        self._disturbance = Disturbance(buffers.device, runner_pid) if timed else None
        self._answer = b""
        self._places: list[list[Place]] = [[]]
        on_gpu = buffers.layout.device == "cuda"
        events: list[Any] = [
            torch.cuda.Event(enable_timing=True) if on_gpu else _HostEvent() for _ in range(4)
        ]
        self._opened, self._written, self._published, self._closed = events
        self._head_start_ms = _LONG_HEAD_START_MS if buffers.layout.slots <= _FEW_SLOTS else _HEAD_START_MS
        self._evictions, self._interruptions = 1, 0
        if on_gpu and timed:
            self._evictions = max(1, round(self._head_start_ms / self._time_publish(0)))
        self._clean_publish_ms = {
            calls: self._time_publish(calls) if timed else 0.0
            for calls in (0, *call_counts(buffers.layout.slots))
        }
        self.handover = self._measure_handover() if timed else None
        """None if it was disturbed."""

    def window(self, request: RunnerRequest, seconds: float, if_late: str) -> Window:
        buffers, runner, calls = self._buffers, self._runner, request.calls
        published_calls = calls if request.do == "window" else 0
        for reader in buffers.outputs if published_calls else ():
            reader.draw_sample()
        # Outputs nearly always land where they did last time, and then each one's sample is one launch.
        addresses = self._addresses() if len(self._places[0]) == calls else None
        if addresses:
            # The checks left this code cold, unlike in an empty window. The real addresses are secret.
            self._stop([torch.zeros_like(each) for each in addresses])
        buffers.arena.synchronize()
        runner.tell(request.model_dump_json().encode())
        parse(runner.hear(_PREPARE_SECONDS, "The script kept the device busy between calls."))
        if self._disturbance:
            self._disturbance.begin()

        self._publish(published_calls)
        runner.tell(GO)
        answer = runner.hear(seconds, if_late)
        if answer != self._answer or addresses is None:
            self._answer, self._places = answer, self._checked_places(parse(answer).outputs, calls)
            addresses = self._addresses()
        samples = self._stop(addresses)
        buffers.arena.synchronize()

        # Work that is started while inputs are published slows that down, and is charged.
        stolen_ms = self._opened.elapsed_time(self._published) - self._clean_publish_ms[published_calls]
        elapsed_ms = self._published.elapsed_time(self._closed)
        if stolen_ms > _PUBLISH_NOISE_MS:
            elapsed_ms += stolen_ms
            self._interruptions += 1
        disturbed = bool(self._disturbance and self._disturbance.end(elapsed_ms))
        return Window(elapsed_ms, self._places, samples, disturbed)

    def _stop(self, addresses: list[torch.Tensor]) -> list[torch.Tensor]:
        samples = [reader.read(each) for reader, each in zip(self._buffers.outputs, addresses, strict=True)]
        self._closed.record()
        return samples

    def _publish(self, calls: int) -> None:
        """Returns once the inputs are written, while the GPU still clears its cache."""
        if self._buffers.layout.device == "cuda":
            # If our time slice ends in the head start, an honest runner interrupts it and pays for the
            # switches. A longer lead moves that end to before the runner has been told to go.
            lead_ms = _LEAD_MS + self._interruptions % _LEADS * self._head_start_ms
            torch.cuda._sleep(round(lead_ms * _CYCLES_PER_MS))
        self._opened.record()
        self._buffers.write_inputs(calls)
        self._written.record()
        for _ in range(self._evictions):
            self._buffers.evict()
        self._published.record()
        self._written.synchronize()

    def _time_publish(self, calls: int) -> float:
        times = []
        for _ in range(_PUBLISH_ROUNDS):
            self._publish(calls)
            self._buffers.arena.synchronize()
            times.append(self._opened.elapsed_time(self._published))
        return float(statistics.median(times))

    def _measure_handover(self) -> Handover | None:
        counts, costs_ms = sorted({1, self._buffers.layout.slots}), []
        for calls in counts:
            windows = (self._empty_window_ms(calls) for _ in range(_MOST_EMPTY_WINDOWS))
            quiet = list(islice((ms for ms in windows if ms is not None), _QUIET_EMPTY_WINDOWS))
            if len(quiet) < _QUIET_EMPTY_WINDOWS:
                return None
            # A low quantile: noise only adds, and too large a figure would flatter every time.
            costs_ms.append(float(numpy.quantile(quiet, 0.25)))
        return Handover(counts, costs_ms)

    def _empty_window_ms(self, calls: int) -> float | None:
        """None if it was disturbed."""
        window = self.window(RunnerRequest(do="empty_window", calls=calls), _PREPARE_SECONDS, "")
        self._runner.tell(RunnerRequest(do="idle_time").model_dump_json().encode())
        idle_ms = parse(self._runner.hear(_PREPARE_SECONDS, "")).idle_ms
        return None if window.disturbed else window.elapsed_ms - idle_ms

    def _checked_places(self, claimed: list[Place], calls: int) -> list[list[Place]]:
        readers = self._buffers.outputs
        places = [claimed[output :: len(readers)] for output in range(len(readers))]
        held = (all(map(reader.holds, each)) for reader, each in zip(readers, places, strict=True))
        if len(claimed) != calls * len(readers) or not all(held):
            raise broken_protocol()
        return places

    def _addresses(self) -> list[torch.Tensor]:
        pairs = zip(self._buffers.outputs, self._places, strict=True)
        return [reader.sample_addresses(places) for reader, places in pairs]
