"""One timed window: publish inputs, let the runner go, and sample its outputs when it says it is done."""

import statistics
from dataclasses import dataclass
from time import perf_counter

import numpy
import torch

from worker.ipc.channel import GO
from worker.ipc.layout import Place
from worker.ipc.runner_messages import RunnerRequest
from worker.linux import waited_for_cpu_ms
from worker.referee.buffers import TrialBuffers
from worker.referee.claims import RunnerChannel, broken_protocol, parse

_PREPARE_SECONDS = 30.0
_PUBLISH_ROUNDS = 5
_EMPTY_WINDOWS = 24
_BUSY_PROBE_MS = 0.3
_HARMLESS_WAIT_MS, _HARMLESS_SHARE = 1.0, 0.02
"""A longer wait for a core means that another process had it for a time slice."""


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


def call_counts(slots: int) -> list[int]:
    return sorted({min(1 << power, slots) for power in range(slots.bit_length() + 1)})


class Clock:
    def __init__(self, buffers: TrialBuffers, runner: RunnerChannel) -> None:
        """Call this before the runner has loaded the submission: it measures what will be subtracted."""
        self._buffers = buffers
        self._runner = runner
        self._probe = torch.zeros(1, device=buffers.device)
        self._answer = b""
        self._places: list[list[Place]] = [[]]
        self._clean_publish_ms = {
            calls: self._time_publish(calls) for calls in call_counts(buffers.layout.slots)
        }

    def measure_handover(self) -> Handover | None:
        """Only with a runner that has loaded no user's text. None if it was disturbed."""
        counts, costs_ms = sorted({1, self._buffers.layout.slots}), []
        for calls in counts:
            request = RunnerRequest(do="empty_window", calls=calls)
            windows = [self.window(request, _PREPARE_SECONDS, "") for _ in range(_EMPTY_WINDOWS)]
            quiet = [window.elapsed_ms for window in windows if not window.disturbed]
            if 2 * len(quiet) < len(windows):
                return None
            # A low quantile: noise only adds, and too large a figure would flatter every later time.
            costs_ms.append(float(numpy.quantile(quiet, 0.25)))
        return Handover(counts, costs_ms)

    def window(self, request: RunnerRequest, seconds: float, if_late: str) -> Window:
        buffers, runner, calls = self._buffers, self._runner, request.calls
        for reader in buffers.outputs:
            reader.draw_sample()
        # Outputs nearly always land where they did last time, and then each one's sample is one launch.
        addresses = self._addresses() if len(self._places[0]) == calls else None
        buffers.arena.synchronize()
        runner.tell(request.model_dump_json().encode())
        parse(runner.hear(_PREPARE_SECONDS, "The script kept the device busy between calls."))
        disturbed = self._device_is_busy()
        waited_ms = waited_for_cpu_ms()

        opened = perf_counter()
        buffers.publish_inputs(calls)
        published = perf_counter()
        runner.tell(GO)
        answer = runner.hear(seconds, if_late)
        if answer != self._answer or addresses is None:
            self._answer, self._places = answer, self._checked_places(parse(answer).outputs, calls)
            addresses = self._addresses()
        samples = [reader.read(each) for reader, each in zip(buffers.outputs, addresses, strict=True)]
        buffers.arena.synchronize()
        closed = perf_counter()

        # Work that is started while inputs are published slows that down, and is charged.
        stolen_ms = max(0.0, (published - opened) * 1000 - self._clean_publish_ms[calls])
        elapsed_ms = (closed - published) * 1000 + stolen_ms
        if buffers.layout.device == "cuda":
            disturbed |= waited_for_cpu_ms() - waited_ms > max(
                _HARMLESS_WAIT_MS, _HARMLESS_SHARE * elapsed_ms
            )
        return Window(elapsed_ms, self._places, samples, disturbed or self._device_is_busy())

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

    def _time_publish(self, calls: int) -> float:
        times = []
        for _ in range(_PUBLISH_ROUNDS):
            self._buffers.arena.synchronize()
            opened = perf_counter()
            self._buffers.publish_inputs(calls)
            times.append((perf_counter() - opened) * 1000)
        return min(times)

    def _device_is_busy(self) -> bool:
        """A tiny kernel returns in microseconds, unless it has to wait out another process's time slice."""
        if self._buffers.layout.device == "cpu":
            return False
        times = []
        for _ in range(5):
            began = perf_counter()
            self._probe.zero_()
            self._buffers.arena.synchronize()
            times.append((perf_counter() - began) * 1000)
        return statistics.median(times) > _BUSY_PROBE_MS
