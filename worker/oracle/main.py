"""The oracle's process: calibrates a reference for the worker, then gives the referee inputs and truth."""

import os
import secrets
import socket
import traceback
from pathlib import Path

import torch

from kerneljudge.result import Diagnostic
from problems.signature import Scalar
from worker.ipc import runner_files
from worker.ipc.arena import slot_inputs
from worker.ipc.channel import Channel
from worker.ipc.description import Description
from worker.ipc.oracle_messages import OracleAnswer, OracleRequest, OracleSetup
from worker.oracle.calibration import calibrate
from worker.oracle.errors import BadReference
from worker.oracle.inputs import CallInputs
from worker.oracle.limits import loosest
from worker.oracle.memory import MemoryPlan
from worker.oracle.steps import Steps
from worker.oracle.trials import TrialChooser
from worker.referee.transfers import OracleMemory
from worker.runner.script import describe

_TIES = 8
"""A tie of two is missed once in 2**8 times."""


class OracleServer:
    def __init__(self, chooser: TrialChooser, description: Description, descriptor: int) -> None:
        self._chooser = chooser
        self._description = description
        self._memory = OracleMemory(description, descriptor)
        self._slots = slot_inputs(self._memory.arena, description.layout)
        self._window = OracleRequest(do="generate")
        self._scalars: list[list[Scalar]] = []
        self._truths: dict[tuple[int, str], list[torch.Tensor]] = {}
        """The last truth or estimate asked for."""

    def answer(self, request: OracleRequest) -> OracleAnswer:
        answer = OracleAnswer()
        if request.do == "generate":
            self._window, self._truths = request, {}
            self._scalars = [self._generate(slot) for slot in range(request.calls)]
            answer = OracleAnswer(scalars=self._scalars)
        elif request.do in ("truth", "estimate"):
            whole = self._truth(request.slot, request.do)[request.output]
            for block in self._memory.blocks(request.output, request.transfer):
                part = whole[block.where]
                block.truth.view(part.shape).copy_(part)
        elif self._torch_has_an_error():
            trial, slot = self._description.trials[self._window.trial], request.slot
            limits = self._chooser.rule.limits_on(
                self._inputs(slot), self._window.seed + slot, self._truth(slot), trial.typical, _TIES
            )
            answer = OracleAnswer(
                limits=limits if self._window.trial == self._description.timed else loosest(limits)
            )
        self._memory.arena.synchronize()
        return answer

    def _torch_has_an_error(self) -> bool:
        """Where torch's own output is the truth, only near ties can widen a limit."""
        outputs = self._description.layout.signature.outputs
        return self._chooser.rule.module.widening > 1 or not all(spec.is_float for spec in outputs)

    def _generate(self, slot: int) -> list[Scalar]:
        trial = self._description.trials[self._window.trial]
        inputs = self._chooser.draw(trial.values, trial.spike, secrets.randbits(63))
        for shared, tensor in zip(self._slots[slot], inputs.tensors, strict=True):
            shared.copy_(tensor)
        return inputs.scalars

    def _inputs(self, slot: int) -> CallInputs:
        return CallInputs(self._slots[slot], self._scalars[slot])

    def _truth(self, slot: int, kind: str = "truth") -> list[torch.Tensor]:
        if (slot, kind) not in self._truths:
            self._truths.clear()
            module = self._chooser.rule.module
            compute = module.truth if kind == "truth" else module.run
            self._truths[slot, kind] = compute(self._inputs(slot), self._window.seed + slot)
        return self._truths[slot, kind]


def run(descriptor: int) -> None:
    channel = Channel(socket.socket(fileno=descriptor))
    path = Path(runner_files.REFERENCE).absolute()

    def send(answer: OracleAnswer) -> None:
        channel.send(answer.model_dump_json().encode())

    # Until the first step is sent, a failure is the judge's.
    if os.environ["CUDA_VISIBLE_DEVICES"]:
        torch.cuda.synchronize()  # Starts CUDA, perhaps while the GPU still serves another problem.
    send(OracleAnswer())
    setup = OracleSetup.model_validate_json(channel.receive())
    memory = MemoryPlan(setup.device, setup.host_bytes)
    try:
        chooser, description = calibrate(path, setup, Steps(channel, setup.without), memory)
        send(OracleAnswer(description=description))
        server = OracleServer(chooser, description, channel.receive_with_descriptors()[1][0])
        send(OracleAnswer())
        while packet := channel.receive():
            send(server.answer(OracleRequest.model_validate_json(packet)))
    except BadReference as error:
        send(OracleAnswer(error=str(error), broke_a_rule=True))
    except BaseException as error:
        traceback.print_exc()
        message, line = describe(error, path)
        crowded = memory.is_crowded and isinstance(error, torch.OutOfMemoryError)
        send(OracleAnswer(error=Diagnostic(line=line, message=message).with_line, device_is_crowded=crowded))
