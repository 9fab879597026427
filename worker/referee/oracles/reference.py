"""The referee's end of a reference's oracle, which runs in a sandbox and is trusted for its problem alone."""

import contextlib
import os
import select
import signal
import socket
from collections.abc import Iterator, Sequence
from typing import Literal

import torch

from problems.signature import Scalar
from worker.ipc.arena import open_arena
from worker.ipc.channel import Channel
from worker.ipc.description import Limit
from worker.ipc.oracle_messages import OracleAnswer, OracleRequest
from worker.referee.blocks import Block
from worker.referee.protocol import ReferenceProblem
from worker.referee.transfers import transfer_bytes, transfers_of


class OracleFailed(RuntimeError):
    """The reference's doing, unless a submission took the memory that it needed."""


class ReferenceBrokeARule(OracleFailed):
    """Such as returning NaN on inputs that calibration did not meet."""


class ReferenceOracle:
    """It shares with the sandbox the inputs, and behind them room for one transfer of the truth."""

    def __init__(self, problem: ReferenceProblem, line: socket.socket) -> None:
        self.description = problem.description
        self._problem = problem
        self._channel = Channel(line)
        self._paused = False
        layout, blocks = self.description.layout, self.description.blocks_per_transfer
        transfer = transfer_bytes(layout.signature, blocks)
        self._arena = open_arena(layout.device, layout.input_bytes + transfer)
        self.inputs = self._arena.bytes(0, layout.input_bytes)
        self._shared_truth = self._arena.bytes(layout.input_bytes, transfer).view(torch.float64)
        self._transfers = [transfers_of(spec.shape, blocks) for spec in layout.signature.outputs]
        self._ask(OracleRequest(do="attach"), self._arena.descriptor)

    def generate(self, trial: int, calls: int, seed: int) -> list[list[Scalar]]:
        scalars = self._ask(OracleRequest(do="generate", trial=trial, calls=calls, seed=seed)).scalars
        if [len(each) for each in scalars] != [len(self.description.layout.signature.scalars)] * calls:
            raise OracleFailed("it gave the wrong number of scalars")
        return scalars

    def truth(self, slot: int, output: int) -> Iterator[Block]:
        return self._blocks("truth", slot, output)

    def estimate(self, slot: int, output: int) -> Iterator[Block]:
        return self._blocks("estimate", slot, output)

    def _blocks(self, do: Literal["truth", "estimate"], slot: int, output: int) -> Iterator[Block]:
        for index, transfer in enumerate(self._transfers[output]):
            self._ask(OracleRequest(do=do, slot=slot, output=output, transfer=index))
            yield from (Block(where, self._shared_truth[shared]) for where, shared in transfer)

    def limits_on(self, slot: int) -> Sequence[Limit]:
        return self._ask(OracleRequest(do="limits", slot=slot)).limits

    def pause(self) -> None:
        if not self._paused:
            self._signal(signal.SIGSTOP)
        self._paused = True

    def close(self) -> None:
        self._channel.line.close()
        self._arena.close()

    def _ask(self, request: OracleRequest, *descriptors: int) -> OracleAnswer:
        self._arena.synchronize()
        if self._paused:
            self._signal(signal.SIGCONT)
        self._paused = False
        try:
            self._channel.send(request.model_dump_json().encode(), descriptors)
            packet = self._channel.receive(self._problem.step_seconds)
        except TimeoutError:
            raise OracleFailed(f"the reference took longer than {self._problem.step_seconds:g} s") from None
        except OSError:
            packet = b""
        if not packet:
            raise OracleFailed("the reference's process ended")
        answer = OracleAnswer.model_validate_json(packet)
        if answer.error:
            raise (ReferenceBrokeARule if answer.broke_a_rule else OracleFailed)(answer.error)
        return answer

    def _signal(self, number: int) -> None:
        # Once the sandbox is gone, its group's id may be another's.
        hangup = select.poll()
        hangup.register(self._channel.line, select.POLLHUP)
        if not hangup.poll(0):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._problem.process_group, number)
