"""The referee's process: one for each device, serving one worker until that closes the line."""

import contextlib
import os
import signal
import socket
import sys
import traceback
from collections.abc import Iterator
from time import perf_counter

import torch

from kerneljudge.request import DeviceKind
from problems import Problem, get_matmul
from worker.compare import fused_compare
from worker.ipc.channel import Channel
from worker.ipc.errors import BadReference
from worker.ipc.layout import GIB, LEAST_FREE_BYTES
from worker.ipc.quiet import Quiet
from worker.referee.built_in import built_in_problem
from worker.referee.claims import RunnerChannel
from worker.referee.evaluation import Evaluation
from worker.referee.loaded_problem import LoadedProblem
from worker.referee.oracles import Oracle
from worker.referee.oracles.matmul import MatmulOracle
from worker.referee.oracles.reference import ReferenceOracle
from worker.referee.protocol import (
    HEARTBEAT,
    RELEASE,
    BuiltInOracle,
    Failure,
    Fault,
    Measurement,
    Rejected,
    RunReport,
    RunRequest,
    SandboxedOracle,
    ServedProblem,
)
from worker.referee.samples import HandoverTooLong
from worker.referee.telemetry import GpuTelemetry
from worker.referee.untimed import UntimedPhase

_HEARTBEAT_SECONDS = 5


class Referee:
    def __init__(self, gpu_uuid: str, quiet: Quiet, untimed: UntimedPhase) -> None:
        self._quiet = quiet
        self._untimed = untimed
        self._device: DeviceKind = "cuda" if gpu_uuid else "cpu"
        self._telemetry = GpuTelemetry(gpu_uuid) if gpu_uuid else None
        self._problem: ServedProblem | None = None
        self._loaded: LoadedProblem | None = None
        # Idle threads spin for a while, on the cores that a submission is about to be timed on.
        torch.set_num_threads(1)
        if gpu_uuid:
            fused_compare.kernel()
        self._load(built_in_problem(Problem.of(get_matmul(1), "small"), self._device), None)

    def judge(
        self, request: RunRequest, runner_line: socket.socket, oracle_line: socket.socket | None = None
    ) -> RunReport:
        began, submission_ran = perf_counter(), False
        try:
            loaded = self._load(request.problem, oracle_line)
            runner = RunnerChannel(Channel(runner_line, spin=self._device == "cuda"))
            evaluation = Evaluation(loaded, runner, request, self._telemetry, self._quiet)
            evaluation.prepare()
            conditions = self._telemetry and self._telemetry.begin(loaded.shared_bytes)
            if conditions and (conditions.free_memory_bytes or 0) < LEAST_FREE_BYTES:
                raise torch.OutOfMemoryError(
                    f"{conditions.free_memory_bytes:,} bytes would be left for the script."
                )
            evaluation.seconds["setup"], submission_ran = perf_counter() - began, True
            outcome: Measurement | Failure
            # A built-in problem's trials are too short to hide a process's start.
            if isinstance(request.problem.oracle, SandboxedOracle) and self._has_room_for_spares():
                self._untimed.begin()
            try:
                outcome = evaluation.run(before_timing=self._untimed.end)
            except Rejected as rejected:
                outcome = rejected.failure
                # If the device itself broke, this raises, and nobody is blamed before a control has run.
                loaded.buffers.require_working_device()
            loaded.oracle.pause()
            return RunReport(outcome=outcome, conditions=conditions, seconds=evaluation.seconds)
        except Exception as error:
            if isinstance(error, torch.OutOfMemoryError) and not submission_ran:
                cause = f"The GPU has too little free memory for this problem. {error}"[:300]
                fault = Fault(cause=cause, known_to_be="lack_of_memory")
            elif isinstance(error, BadReference):
                fault = Fault(cause=str(error), known_to_be="the_reference")
            elif isinstance(error, HandoverTooLong):
                fault = Fault(cause=str(error), known_to_be="the_clock")
            else:
                traceback.print_exc()
                fault = Fault(cause=f"{type(error).__name__}: {error}"[:500])
            return RunReport(outcome=fault, submission_ran=submission_ran)
        finally:
            self._quiet.ask(False)
            self._untimed.end()

    def release(self) -> None:
        if self._loaded:
            self._loaded.close()
        self._problem = self._loaded = None
        torch.cuda.empty_cache()

    def _has_room_for_spares(self) -> bool:
        """The oracle holds all that a call needs, so with half the card free the script keeps as much."""
        free, total = torch.cuda.mem_get_info() if self._device == "cuda" else (1, 1)
        return free > total / 2

    def _load(self, problem: ServedProblem, oracle_line: socket.socket | None) -> LoadedProblem:
        # A reference comes with its oracle's line when that oracle is new.
        if self._loaded and not oracle_line and problem == self._problem:
            return self._loaded
        self.release()
        oracle: Oracle
        if isinstance(problem.oracle, BuiltInOracle):
            free = torch.cuda.mem_get_info()[0] if self._device == "cuda" else 20 * GIB
            oracle = MatmulOracle(problem.description, problem.oracle, free)
        else:
            assert oracle_line
            oracle = ReferenceOracle(problem.description, problem.oracle, oracle_line)
        self._problem, self._loaded = problem, LoadedProblem(oracle)
        self._loaded.rehearse()
        return self._loaded


@contextlib.contextmanager
def _heartbeats(worker: Channel) -> Iterator[None]:
    """Python handles a signal only between calls into C, so they stop while a call into the driver hangs."""
    signal.signal(signal.SIGALRM, lambda *_: worker.send(HEARTBEAT))
    signal.siginterrupt(signal.SIGALRM, False)
    signal.setitimer(signal.ITIMER_REAL, _HEARTBEAT_SECONDS, _HEARTBEAT_SECONDS)
    try:
        yield
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)


def serve(worker: Channel, quiet: Quiet) -> None:
    referee = Referee(os.environ["CUDA_VISIBLE_DEVICES"], quiet, UntimedPhase(worker))
    while True:
        packet, descriptors = worker.receive_with_descriptors()
        if not packet:
            return
        if packet == RELEASE:
            referee.release()
            worker.send(RELEASE)
            continue
        lines = [socket.socket(fileno=descriptor) for descriptor in descriptors]
        with lines[0], _heartbeats(worker):
            report = referee.judge(RunRequest.model_validate_json(packet), *lines)
        worker.send(report.model_dump_json().encode())
        if isinstance(report.outcome, Fault):
            return


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        serve(Channel(socket.socket(fileno=int(sys.argv[1]))), Quiet(sys.argv[2]))
    os._exit(0)
