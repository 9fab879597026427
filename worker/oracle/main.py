"""The oracle's process: calibrates a reference for the worker, then gives the referee inputs and truth."""

import os
import re
import secrets
import socket
import traceback
from functools import cached_property
from pathlib import Path

import torch

from kerneljudge.result import Diagnostic
from problems.signature import Scalar
from worker.compare.blocks import is_finite
from worker.ipc import runner_files
from worker.ipc.arena import Arena, slot_inputs
from worker.ipc.channel import Channel
from worker.ipc.description import Description, Limit, TrialSpec
from worker.ipc.errors import BadReference
from worker.ipc.oracle_messages import OracleAnswer, OracleRequest, OracleSetup
from worker.ipc.transfers import OracleMemory, oracle_arena
from worker.model.inputs import CallInputs
from worker.model.loading import tensors_of
from worker.model.script import describe
from worker.oracle.calibration import calibrate
from worker.oracle.kinks import with_room_for_kinks
from worker.oracle.limits import Case, Errors, Overflow, loosest, under
from worker.oracle.luck import room_for_luck
from worker.oracle.memory import MemoryPlan
from worker.oracle.steps import Steps
from worker.oracle.trials import TrialChooser, require_numbers
from worker.oracle.warm_up import warm_up

_OF_THE_DEVICE = re.compile("cuda|cublas|cudnn|cufft|cusolver|engine|memory|alloc", re.IGNORECASE)
"""An error that a submission could have caused, by taking the device or its memory."""


class OracleServer:
    """Of one workload."""

    def __init__(
        self, chooser: TrialChooser, description: Description, ceiling: Errors | None, arena: Arena
    ) -> None:
        self._chooser = chooser
        self._module = chooser.rule.module
        self._description = description
        self._ceiling = ceiling
        self._arena = arena
        self._memory = OracleMemory(arena, description)
        self._window = OracleRequest(do="generate")
        self._scalars: list[list[Scalar]] = []
        self._truths: dict[tuple[int, str], tuple[list[torch.Tensor], list[bool]]] = {}
        """The last truth or estimate asked for, and whether each output is finite."""

    def answer(self, request: OracleRequest) -> OracleAnswer:
        answer = OracleAnswer()
        if request.do == "generate":
            self._window, self._truths = request, {}
            self._scalars = [self._generate(slot) for slot in range(request.calls)]
            answer = OracleAnswer(scalars=self._scalars)
        elif request.do == "recall":
            self._window, self._truths, self._scalars = request, {}, list(map(list, request.scalars))
        elif request.do in ("truth", "estimate") and request.calls:
            self._fill_rows(request)
        elif request.do in ("truth", "estimate"):
            outputs, finite = self._truth(request.slot, request.do)
            for block in self._memory.blocks(request.output, request.transfer):
                part = outputs[request.output][block.where]
                block.truth.view(part.shape).copy_(part)
            answer = OracleAnswer(finite=finite[request.output])
        elif request.do == "limits":
            answer = OracleAnswer(limits=self._limits_on(request.slot, request.ties))
        elif request.do == "luck":
            ceiling = self._ceiling if self._window.trial == self._description.timed else None
            answer = OracleAnswer(limits=room_for_luck(self._chooser.rule, self._case(request.slot), ceiling))
        else:
            weights = {name: tensor.detach().cpu() for name, tensor in tensors_of(self._module.model)}
            torch.save(weights, runner_files.WEIGHTS)
        self._arena.synchronize()
        return answer

    def forget(self) -> None:
        self._truths = {}

    @cached_property
    def _slots(self) -> list[list[torch.Tensor]]:
        return slot_inputs(self._arena, self._description.layout)

    @property
    def _trial(self) -> TrialSpec:
        return self._description.trials[self._window.trial]

    @property
    def _must_work(self) -> bool:
        """On other trials' inputs the reference may overflow once in a while."""
        return self._window.trial in (0, self._description.timed)

    def _limits_on(self, slot: int, few: bool) -> tuple[Limit, ...] | None:
        if self._trial.values.trial == "integers":
            return ()
        case = self._case(slot)
        try:
            limits = self._chooser.rule.limits_at_a_miss(case, few=few)
            limits = with_room_for_kinks(limits, self._module, self._description.recipe.backward, case)
        except Overflow:
            if self._must_work:
                raise
            return None
        return (
            under(self._ceiling, limits) if self._window.trial == self._description.timed else loosest(limits)
        )

    def _case(self, slot: int) -> Case:
        return Case(self._inputs(slot), self._window.seed + slot, self._truth(slot)[0], self._trial.measures)

    def _generate(self, slot: int) -> list[Scalar]:
        inputs = self._chooser.draw(self._trial.values, secrets.randbits(63))
        for shared, tensor in zip(self._slots[slot], inputs.tensors, strict=True):
            shared.copy_(tensor)
        return inputs.scalars

    def _inputs(self, slot: int) -> CallInputs:
        return CallInputs(self._slots[slot], self._scalars[slot])

    def _fill_rows(self, request: OracleRequest) -> None:
        """Nothing here waits for the device. The referee asks again for a row that is not finite."""
        self.forget()
        rows = self._memory.rows(request.calls)
        compute = self._module.truth if request.do == "truth" else self._module.run
        for row, slot in enumerate(range(request.slot, request.slot + request.calls)):
            for each, output in zip(rows, compute(self._inputs(slot), self._window.seed + slot), strict=True):
                each[row].view(output.shape).copy_(output)

    def _truth(self, slot: int, kind: str = "truth") -> tuple[list[torch.Tensor], list[bool]]:
        if (slot, kind) not in self._truths:
            self._truths.clear()
            compute = self._module.truth if kind == "truth" else self._module.run
            outputs = compute(self._inputs(slot), self._window.seed + slot)
            finite = list(map(is_finite, outputs))
            if self._must_work and not all(finite):
                require_numbers(outputs)
            self._truths[slot, kind] = outputs, finite
        return self._truths[slot, kind]


def run(descriptor: int) -> None:
    channel = Channel(socket.socket(fileno=descriptor))
    path = Path(runner_files.REFERENCE).absolute()

    def send(answer: OracleAnswer) -> None:
        channel.send(answer.model_dump_json().encode())

    # Until the first step is sent, a failure is the judge's.
    if os.environ["CUDA_VISIBLE_DEVICES"]:
        torch.cuda.synchronize()  # Starts CUDA, perhaps while the GPU still serves another problem.
        warm_up("cuda")
    send(OracleAnswer())
    setup = OracleSetup.model_validate_json(channel.receive())
    memory, steps = MemoryPlan(setup), Steps(channel, setup.without)
    calibrated: list[tuple[TrialChooser, Description, Errors | None]] = []
    try:
        while True:
            earlier = next((each[1].trials for each in calibrated if not each[1].weak), ())
            calibrated.append(calibrate(path.parent, setup, steps, memory, earlier))
            if last := len(calibrated) == setup.workloads:
                steps.begin("reserving memory")
                memory.reserve()
            send(OracleAnswer(description=calibrated[-1][1]))
            if last:
                break
            setup = OracleSetup.model_validate_json(channel.receive())
            memory.begin_workload()
        arena = oracle_arena([each[1] for each in calibrated], channel.receive_with_descriptors()[1][0])
        servers, workload = [OracleServer(*each, arena) for each in calibrated], 0
        send(OracleAnswer())
        while packet := channel.receive():
            if (request := OracleRequest.model_validate_json(packet)).workload != workload:
                servers[workload].forget()
            workload = request.workload
            send(servers[workload].answer(request))
    except BadReference as error:
        send(OracleAnswer(error=str(error), is_the_references=True))
    except BaseException as error:
        traceback.print_exc()
        message, line = describe(error, path)
        send(
            OracleAnswer(
                error=Diagnostic(line=line, message=message).with_line,
                is_the_references=not _OF_THE_DEVICE.search(message),
                device_is_crowded=memory.is_crowded_out(error),
            )
        )
