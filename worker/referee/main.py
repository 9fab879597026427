"""The referee's process: one for each device, serving one worker until that closes the line."""

import contextlib
import os
import socket
import sys
import traceback
from itertools import islice
from time import perf_counter

import torch

from kerneljudge.request import DeviceKind
from kerneljudge.result import Trial, Verdict
from problems import get_matmul
from problems.matmul import FLOAT_BYTES
from worker.ipc.channel import Channel
from worker.ipc.layout import Layout
from worker.ipc.quiet import Quiet
from worker.referee.buffers import TrialBuffers
from worker.referee.claims import RunnerChannel
from worker.referee.compare import Sample, compare, locate
from worker.referee.evaluation import Evaluation
from worker.referee.protocol import Failure, Rejected, RunReport, RunRequest
from worker.referee.telemetry import GpuTelemetry

_IDLE_SECONDS = 30
_LEAST_ALLOWANCE_BYTES = 2 << 30
_TRIALS: tuple[Trial, ...] = ("normal", "integers", "uniform")


class Referee:
    def __init__(self, gpu_uuid: str, quiet: Quiet) -> None:
        self._quiet = quiet
        self._device: DeviceKind = "cuda" if gpu_uuid else "cpu"
        self._telemetry = GpuTelemetry(gpu_uuid) if gpu_uuid else None
        self._buffers: TrialBuffers | None = None
        # Idle threads spin for a while, on the cores that a submission is about to be timed on.
        torch.set_num_threads(1)
        self._set_buffers(Layout(get_matmul(2), "small", self._device))

    def judge(self, order: RunRequest, line: socket.socket) -> RunReport:
        began = perf_counter()
        report = RunReport(submission_ran=False)
        try:
            try:
                buffers = self._set_buffers(Layout(get_matmul(order.problem), order.size, self._device))
            except torch.OutOfMemoryError:
                return self._too_small(order)
            runner = RunnerChannel(Channel(line, spin=self._device == "cuda"))
            match = Evaluation(buffers, runner, order, self._telemetry, self._quiet)
            match.calibrate()
            if self._telemetry:
                self._telemetry.begin(buffers.layout.length * FLOAT_BYTES)
                report.conditions = self._telemetry.conditions
                if (report.conditions.free_memory_bytes or 0) < _LEAST_ALLOWANCE_BYTES:
                    return self._too_small(order)
            match.seconds["setup"] = perf_counter() - began
            report.submission_ran = True
            try:
                report.measurement = match.play()
            except Rejected as lost:
                report.failure = lost.failure
                # If the device itself broke, this raises, and nobody is blamed before a control has run.
                buffers.publish_inputs(1)
            report.seconds = dict(match.seconds)
        except Exception as error:
            traceback.print_exc()
            return RunReport(
                fault=f"{type(error).__name__}: {error}"[:500], submission_ran=report.submission_ran
            )
        finally:
            self._quiet.ask(False)
        return report

    def clear_buffers(self) -> None:
        if self._buffers:
            self._buffers.arena.close()
        self._buffers = None
        torch.cuda.empty_cache()

    def _set_buffers(self, layout: Layout) -> TrialBuffers:
        if self._buffers is None or self._buffers.layout != layout:
            self.clear_buffers()
            self._buffers = TrialBuffers(layout)
            _rehearse(self._buffers)
        return self._buffers

    def _too_small(self, order: RunRequest) -> RunReport:
        message = f"The GPU has too little free memory for problem {order.problem} at size {order.size}."
        self.clear_buffers()
        return RunReport(
            failure=Failure(verdict=Verdict.INTERNAL_ERROR, message=message), submission_ran=False
        )


def _rehearse(buffers: TrialBuffers) -> None:
    """Load every kernel and allocate all that judging needs, before a submission can take the memory."""
    place = [buffers.layout.copy_start(0), *torch.empty(buffers.layout.output_shape, device="meta").stride()]
    sample = Sample(buffers.sample_positions, buffers.read(buffers.sample_addresses([place]))[0])
    for trial in _TRIALS:
        buffers.generate_inputs(trial, 1)
        compare(islice(buffers.truth(0), 2), buffers.output(place), trial, sample)
    locate(islice(buffers.truth(0), 2), buffers.output(place), "normal", 0)
    buffers.publish_inputs(1)
    buffers.inputs_intact(1)


def serve(worker: Channel, quiet: Quiet) -> None:
    referee = Referee(os.environ["CUDA_VISIBLE_DEVICES"], quiet)
    while True:
        try:
            worker.wait(_IDLE_SECONDS)
        except TimeoutError:
            referee.clear_buffers()
        packet, descriptors = worker.receive_with_descriptor()
        if not packet:
            return
        with socket.socket(fileno=descriptors[0]) as line:
            report = referee.judge(RunRequest.model_validate_json(packet), line)
        worker.send(report.model_dump_json().encode())
        if report.fault:
            return


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        serve(Channel(socket.socket(fileno=int(sys.argv[1]))), Quiet(sys.argv[2]))
    os._exit(0)
