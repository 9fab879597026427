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
from problems import get_problem
from problems.problem import FLOAT_BYTES
from worker.common.channel import Channel
from worker.common.layout import Layout
from worker.common.quiet import Quiet
from worker.referee.claims import Peer
from worker.referee.compare import Sample, compare, locate
from worker.referee.gauges import Gauges
from worker.referee.match import Match
from worker.referee.protocol import Failure, Lost, Order, Ruling
from worker.referee.table import Table

_IDLE_SECONDS = 30
_LEAST_ALLOWANCE_BYTES = 2 << 30
_TRIALS: tuple[Trial, ...] = ("normal", "integers", "uniform")


class Referee:
    def __init__(self, gpu_uuid: str, quiet: Quiet) -> None:
        self._quiet = quiet
        self._device: DeviceKind = "cuda" if gpu_uuid else "cpu"
        self._gauges = Gauges(gpu_uuid) if gpu_uuid else None
        self._table: Table | None = None
        # Idle threads spin for a while, on the cores that a submission is about to be timed on.
        torch.set_num_threads(1)
        self._set_table(Layout(get_problem(2), "small", self._device))

    def judge(self, order: Order, line: socket.socket) -> Ruling:
        began = perf_counter()
        ruling = Ruling(submission_ran=False)
        try:
            try:
                table = self._set_table(Layout(get_problem(order.problem), order.size, self._device))
            except torch.OutOfMemoryError:
                return self._too_small(order)
            runner = Peer(Channel(line, spin=self._device == "cuda"))
            match = Match(table, runner, order, self._gauges, self._quiet)
            match.seat_runner()
            if self._gauges:
                self._gauges.begin(table.layout.length * FLOAT_BYTES)
                ruling.conditions = self._gauges.conditions
                if (ruling.conditions.free_memory_bytes or 0) < _LEAST_ALLOWANCE_BYTES:
                    return self._too_small(order)
            match.seconds["setup"] = perf_counter() - began
            ruling.submission_ran = True
            try:
                ruling.measurement = match.play()
            except Lost as lost:
                ruling.failure = lost.failure
                # If the device itself broke, this raises, and nobody is blamed before a control has run.
                table.reveal(1)
            ruling.seconds = dict(match.seconds)
        except Exception as error:
            traceback.print_exc()
            return Ruling(
                fault=f"{type(error).__name__}: {error}"[:500], submission_ran=ruling.submission_ran
            )
        finally:
            self._quiet.ask(False)
        return ruling

    def clear_table(self) -> None:
        if self._table:
            self._table.arena.close()
        self._table = None
        torch.cuda.empty_cache()

    def _set_table(self, layout: Layout) -> Table:
        if self._table is None or self._table.layout != layout:
            self.clear_table()
            self._table = Table(layout)
            _rehearse(self._table)
        return self._table

    def _too_small(self, order: Order) -> Ruling:
        message = f"The GPU has too little free memory for problem {order.problem} at size {order.size}."
        self.clear_table()
        return Ruling(failure=Failure(verdict=Verdict.INTERNAL_ERROR, message=message), submission_ran=False)


def _rehearse(table: Table) -> None:
    """Load every kernel and allocate all that judging needs, before a submission can take the memory."""
    place = [table.layout.copy_start(0), *torch.empty(table.layout.output_shape, device="meta").stride()]
    sample = Sample(table.sample_positions, table.read(table.sample_addresses([place]))[0])
    for trial in _TRIALS:
        table.deal(trial, 1)
        compare(islice(table.truth(0), 2), table.output(place), trial, sample)
    locate(islice(table.truth(0), 2), table.output(place), "normal", 0)
    table.reveal(1)
    table.inputs_intact(1)


def serve(worker: Channel, quiet: Quiet) -> None:
    referee = Referee(os.environ["CUDA_VISIBLE_DEVICES"], quiet)
    while True:
        try:
            worker.wait(_IDLE_SECONDS)
        except TimeoutError:
            referee.clear_table()
        packet, descriptors = worker.receive_with_descriptor()
        if not packet:
            return
        with socket.socket(fileno=descriptors[0]) as line:
            ruling = referee.judge(Order.model_validate_json(packet), line)
        worker.send(ruling.model_dump_json().encode())
        if ruling.fault:
            return


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        serve(Channel(socket.socket(fileno=int(sys.argv[1]))), Quiet(sys.argv[2]))
    os._exit(0)
