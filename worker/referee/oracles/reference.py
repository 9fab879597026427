"""The referee's end of a reference's oracle, which runs in a sandbox and is trusted for its problem alone."""

import contextlib
import os
import select
import signal
import socket
from collections.abc import Iterator, Sequence
from typing import Literal

from problems.signature import Scalar
from worker.compare.blocks import Block
from worker.ipc.channel import Channel
from worker.ipc.description import Description, Limit
from worker.ipc.errors import BadReference
from worker.ipc.oracle_messages import OracleAnswer, OracleRequest
from worker.ipc.transfers import OracleMemory, transfer_bytes
from worker.referee.protocol import SandboxedOracle


class OracleFailed(RuntimeError):
    """The reference's doing, unless a submission took the device or the memory that it needed."""


class ReferenceOracle:
    stable_error = 0.005

    def __init__(self, description: Description, process: SandboxedOracle, line: socket.socket) -> None:
        self.description = description
        self._process = process
        self._channel = Channel(line)
        self._paused = False
        self._memory = OracleMemory(description)
        self.inputs = self._memory.arena.bytes(0, description.layout.input_bytes)
        self.scalars: list[list[Scalar]] = []
        transfer = transfer_bytes(description.signature, description.blocks_per_transfer)
        self.foreign_bytes = description.layout.input_bytes + transfer + description.oracle_bytes
        self._ask(OracleRequest(do="attach"), self._memory.arena.descriptor)

    def generate(self, trial: int, calls: int, seed: int) -> None:
        self.scalars = self._ask(OracleRequest(do="generate", trial=trial, calls=calls, seed=seed)).scalars
        if [len(each) for each in self.scalars] != [len(self.description.signature.scalars)] * calls:
            raise BadReference("It gave the wrong number of scalars.")

    def truth(self, slot: int, output: int) -> Iterator[Block]:
        return self._blocks("truth", slot, output)

    def estimate(self, slot: int, output: int) -> Iterator[Block]:
        return self._blocks("estimate", slot, output)

    def _blocks(self, do: Literal["truth", "estimate"], slot: int, output: int) -> Iterator[Block]:
        for transfer in range(self._memory.transfer_count(output)):
            answer = self._ask(OracleRequest(do=do, slot=slot, output=output, transfer=transfer))
            yield from self._memory.blocks(output, transfer, finite=answer.finite)

    def limits_on(self, slot: int, *, ties: bool) -> Sequence[Limit] | None:
        return self._ask(OracleRequest(do="limits", slot=slot, ties=ties)).limits

    def save_weights(self) -> None:
        self._ask(OracleRequest(do="save_weights"))

    def pause(self) -> None:
        if not self._paused:
            self._signal(signal.SIGSTOP)
        self._paused = True

    def close(self) -> None:
        self._channel.line.close()
        self._memory.arena.close()

    def _ask(self, request: OracleRequest, *descriptors: int) -> OracleAnswer:
        self._memory.arena.synchronize()
        if self._paused:
            self._signal(signal.SIGCONT)
        self._paused = False
        try:
            self._channel.send(request.model_dump_json().encode(), descriptors)
            packet = self._channel.receive(self._process.step_seconds)
        except TimeoutError:
            raise OracleFailed(f"the reference took longer than {self._process.step_seconds:g} s") from None
        except OSError:
            packet = b""
        if not packet:
            raise OracleFailed("the reference's process ended")
        answer = OracleAnswer.model_validate_json(packet)
        if answer.error:
            raise (BadReference if answer.is_the_references else OracleFailed)(answer.error)
        return answer

    def _signal(self, number: int) -> None:
        # Once the sandbox is gone, its group's id may be another's.
        hangup = select.poll()
        hangup.register(self._channel.line, select.POLLHUP)
        if not hangup.poll(0):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.process_group, number)
