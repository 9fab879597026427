"""One timed window: publish inputs, let the runner go, and sample its outputs when it says it is done."""

import statistics
from dataclasses import dataclass
from time import perf_counter

import torch

from worker.ipc.channel import GO, encode
from worker.linux import waited_for_cpu_ms
from worker.referee.buffers import Place, TrialBuffers
from worker.referee.claims import RunnerChannel, broken_protocol, parse

_PREPARE_SECONDS = 30.0
_PUBLISH_ROUNDS = 5
_BUSY_PROBE_MS = 0.3
_HARMLESS_WAIT_MS, _HARMLESS_SHARE = 1.0, 0.02
"""A longer wait for a core means that another process had it for a time slice."""


@dataclass(frozen=True)
class Window:
    elapsed_ms: float
    """From the first byte of input to the sample, less what publishing takes on a quiet device."""
    places: list[Place]
    samples: torch.Tensor
    disturbed: bool


def call_counts(slots: int) -> list[int]:
    return sorted({min(1 << power, slots) for power in range(slots.bit_length() + 1)})


class Clock:
    def __init__(self, buffers: TrialBuffers, runner: RunnerChannel) -> None:
        """Call this before the runner has loaded the submission: it measures what will be subtracted."""
        self._buffers = buffers
        self._runner = runner
        self._probe = torch.zeros(1, device=buffers.device)
        self._answer = b""
        self._places: list[Place] = []
        self._clean_publish_ms = {
            calls: self._time_publish(calls) for calls in call_counts(buffers.layout.slots)
        }

    def window(
        self, calls: int, seconds: float, if_late: str, *, do: str = "window", observe: bool = False
    ) -> Window:
        buffers, runner = self._buffers, self._runner
        buffers.draw_sample()
        # Outputs nearly always land where they did last time, and then closing the window is one launch.
        addresses = buffers.sample_addresses(self._places) if len(self._places) == calls else None
        buffers.arena.synchronize()
        runner.tell(encode({"do": do, "calls": calls, "observe": observe}))
        parse(runner.hear(_PREPARE_SECONDS, "The script kept the device busy between calls."))
        disturbed = self._device_is_busy()
        waited_ms = waited_for_cpu_ms()

        opened = perf_counter()
        buffers.publish_inputs(calls)
        published = perf_counter()
        runner.tell(GO)
        answer = runner.hear(seconds, if_late)
        if answer != self._answer or addresses is None:
            self._answer, self._places = answer, parse(answer).outputs
            if len(self._places) != calls or not all(map(buffers.holds, self._places)):
                raise broken_protocol()
            addresses = buffers.sample_addresses(self._places)
        samples = buffers.read(addresses)
        closed = perf_counter()

        # Work that is started while inputs are published slows that down, and is charged.
        stolen_ms = max(0.0, (published - opened) * 1000 - self._clean_publish_ms[calls])
        elapsed_ms = (closed - published) * 1000 + stolen_ms
        if buffers.layout.device == "cuda":
            disturbed |= waited_for_cpu_ms() - waited_ms > max(
                _HARMLESS_WAIT_MS, _HARMLESS_SHARE * elapsed_ms
            )
        return Window(elapsed_ms, self._places, samples, disturbed or self._device_is_busy())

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
