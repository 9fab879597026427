"""The oracle of the built-in problems. It is our own code, so it runs inside the referee."""

from collections.abc import Iterator, Sequence
from math import prod

import torch

from kerneljudge.result import Trial
from problems.signature import Scalar
from worker.compare import tolerances
from worker.compare.blocks import Block
from worker.compare.errors import compare
from worker.compare.measure import Measure
from worker.ipc.arena import as_tensor
from worker.ipc.description import Description, Limit
from worker.ipc.layout import Layout
from worker.referee.oracles import Answer, matmul_inputs
from worker.referee.oracles.matmul_truth import axis_lengths, truth_blocks
from worker.referee.protocol import BuiltInOracle

_LARGEST_HALF_SUM = 1 << 14
"""Leaves room below fp16's 65,504."""
_WANTED_SLOTS = 8
"""A window takes about 0.06 ms beyond its calls and the hand-over, which is 3% of one large product."""


class MatmulOracle:
    seed = 0
    stable_error, most_windows = 0.002, 50

    def __init__(self, description: Description, product: BuiltInOracle, free_bytes: int) -> None:
        self._product = product
        signature, device = description.signature, description.layout.device
        lengths = axis_lengths(product.formula, [spec.shape for spec in signature.inputs])
        self._terms = prod(lengths.values()) // signature.outputs[0].elements
        flops = 2 * prod(lengths.values())
        self._layout = Layout.sized(signature, device, free_bytes, flops=flops, wanted_slots=_WANTED_SLOTS)
        self.description = description.model_copy(update={"layout": self._layout})
        self._examples = [spec.example for spec in signature.scalars]
        self._factor = next((each for each in self._examples if isinstance(each, float)), None)
        self.inputs = torch.empty(self._layout.input_bytes, dtype=torch.uint8, device=device)
        self.scalars: list[list[Scalar]] = []
        self._trial = 0
        self._torchs_limits = () if description.dtype == "fp32" else self._limits_from_torch()

    def generate(self, trial: int, calls: int) -> None:
        self._trial, self.scalars = trial, [self._examples] * calls
        self._fill(self.description.trials[trial].values.trial, calls)

    def blocks(self, answer: Answer, slot: int, output: int) -> Iterator[Block]:
        return truth_blocks(self._product.formula, self._operands(slot), self._factor)

    def rows(self, answer: Answer, slots: range) -> list[torch.Tensor]:
        blocks = [block.truth for slot in slots for block in self.blocks(answer, slot, 0)]
        return [torch.cat(blocks).view(len(slots), -1)]

    def limits_on(self, slot: int, *, ties: bool) -> Sequence[Limit]:
        return self._torchs_limits if self._trial == self.description.timed else ()

    def room_for_luck(self, slot: int) -> Sequence[Limit]:
        return ()

    def save_weights(self) -> None:
        pass

    def pause(self) -> None:
        pass

    def _limits_from_torch(self) -> tuple[Limit]:
        self._fill("normal", 1)
        output = torch.einsum(self._product.formula, *self._operands(0)) * (self._factor or 1)
        errors = compare(self.blocks("truth", 0, 0), output, Measure("relative")).accuracy
        multiple = tolerances.MULTIPLES[self.description.dtype]
        return (Limit(precision=None, errors=(tolerances.times(multiple, errors),)),)

    def _fill(self, values: Trial, calls: int) -> None:
        element = getattr(torch, self.description.signature.inputs[0].dtype)
        flat = self.inputs[: calls * self._layout.slot_bytes].view(element)
        matmul_inputs.fill(flat, values)
        if values == "uniform" and self.description.dtype == "fp16":
            scale = 1.0
            while self._terms * scale**2 / 4 > _LARGEST_HALF_SUM:
                scale /= 2
            flat.mul_(scale)
        for slot in range(calls):
            for structure, operand in zip(self._product.structures, self._operands(slot), strict=True):
                matmul_inputs.impose(structure, operand)

    def _operands(self, slot: int) -> list[torch.Tensor]:
        return [as_tensor(self.inputs[start:], spec) for start, spec in self._layout.inputs(slot)]
