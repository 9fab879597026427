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
from worker.referee.protocol import Failure, Fault, Measurement, Rejected, RunReport, RunRequest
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

    def judge(self, request: RunRequest, line: socket.socket) -> RunReport:
        began, submission_ran = perf_counter(), False
        try:
            try:
                buffers = self._set_buffers(Layout(get_matmul(request.problem), request.size, self._device))
            except torch.OutOfMemoryError:
                return self._too_small(request)
            runner = RunnerChannel(Channel(line, spin=self._device == "cuda"))
            evaluation = Evaluation(buffers, runner, request, self._telemetry, self._quiet)
            evaluation.calibrate()
            conditions = self._telemetry and self._telemetry.begin(buffers.layout.length * FLOAT_BYTES)
            if conditions and (conditions.free_memory_bytes or 0) < _LEAST_ALLOWANCE_BYTES:
                return self._too_small(request)
            evaluation.seconds["setup"], submission_ran = perf_counter() - began, True
            outcome: Measurement | Failure
            try:
                outcome = evaluation.run()
            except Rejected as rejected:
                outcome = rejected.failure
                # If the device itself broke, this raises, and nobody is blamed before a control has run.
                buffers.publish_inputs(1)
            return RunReport(outcome=outcome, conditions=conditions, seconds=evaluation.seconds)
        except Exception as error:
            traceback.print_exc()
            fault = Fault(cause=f"{type(error).__name__}: {error}"[:500])
            return RunReport(outcome=fault, submission_ran=submission_ran)
        finally:
            self._quiet.ask(False)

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

    def _too_small(self, request: RunRequest) -> RunReport:
        message = f"The GPU has too little free memory for problem {request.problem} at size {request.size}."
        self.clear_buffers()
        return RunReport(
            outcome=Failure(verdict=Verdict.INTERNAL_ERROR, message=message), submission_ran=False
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
        if isinstance(report.outcome, Fault):
            return


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        serve(Channel(socket.socket(fileno=int(sys.argv[1]))), Quiet(sys.argv[2]))
    os._exit(0)
