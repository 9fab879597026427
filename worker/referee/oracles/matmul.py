"""The oracle of the built-in problems. It is our own code, so it runs inside the referee."""

from collections.abc import Iterator, Sequence
from math import prod

import torch

from kerneljudge.request import DeviceKind
from kerneljudge.result import Accuracy
from problems.signature import Scalar
from worker.ipc.arena import as_tensor
from worker.ipc.description import Description, Limit, TrialSpec, Values
from worker.ipc.layout import Layout
from worker.referee import tolerances
from worker.referee.blocks import Block
from worker.referee.compare import Measure, compare
from worker.referee.oracles import matmul_inputs
from worker.referee.oracles.matmul_truth import axis_lengths, truth_blocks
from worker.referee.protocol import MatmulProblem

_LARGEST_HALF_SUM = 1 << 14
"""Leaves room below fp16's 65,504."""
_WANTED_SLOTS = 8
"""A window takes about 0.06 ms beyond its calls and the hand-over, which is 3% of one large product."""


class MatmulOracle:
    def __init__(self, problem: MatmulProblem, device: DeviceKind, free_bytes: int) -> None:
        self._problem = problem
        signature = problem.signature
        lengths = axis_lengths(problem.formula, [spec.shape for spec in signature.inputs])
        self._terms = prod(lengths.values()) // signature.outputs[0].elements
        flops = 2 * prod(lengths.values())
        self._layout = Layout.sized(signature, device, free_bytes, flops=flops, wanted_slots=_WANTED_SLOTS)
        self._scalars = [spec.example for spec in signature.scalars]
        self._factor = next((each for each in self._scalars if isinstance(each, float)), None)
        self.inputs = torch.empty(self._layout.input_bytes, dtype=torch.uint8, device=device)
        self.description = Description(layout=self._layout, trials=self._trials())

    def generate(self, trial: int, calls: int, seed: int) -> list[list[Scalar]]:
        self._fill(self.description.trials[trial].values, calls)
        return [self._scalars] * calls

    def truth(self, slot: int, output: int = 0) -> Iterator[Block]:
        return truth_blocks(self._problem.formula, self._operands(slot), self._factor)

    estimate = truth

    def limits_on(self, slot: int) -> Sequence[Limit]:
        return ()

    def pause(self) -> None:
        pass

    def close(self) -> None:
        pass

    def _trials(self) -> tuple[TrialSpec, ...]:
        def trial(values: Values, errors: Accuracy) -> TrialSpec:
            return TrialSpec(values=values, limits=(Limit(precision=None, errors=(errors,)),))

        uniform = trial("uniform", tolerances.UNIFORM)
        if (dtype := self._problem.dtype) != "fp32":
            # No integer trial: a half output rounds away the single term that it would look for.
            measured = tolerances.times(tolerances.MULTIPLES[dtype], self._torchs_errors())
            return trial(
                "normal", tolerances.worse(measured, tolerances.half_limit(dtype, self._terms))
            ), uniform
        classes = tolerances.class_limits(self._terms)
        if self._terms == 1:
            del classes["tf32"]  # Tensor cores have nothing to do, and its limit would pass pi for 3.14.
        limits = tuple(Limit(precision=name, errors=(errors,)) for name, errors in classes.items())
        return TrialSpec(values="normal", limits=limits), trial("integers", tolerances.EXACT), uniform

    def _torchs_errors(self) -> Accuracy:
        self._fill("normal", 1)
        output = torch.einsum(self._problem.formula, *self._operands(0)) * (self._factor or 1)
        return compare(self.truth(0), output, Measure("relative")).accuracy

    def _fill(self, values: Values, calls: int) -> None:
        element = getattr(torch, self._problem.signature.inputs[0].dtype)
        flat = self.inputs[: calls * self._layout.slot_bytes].view(element)
        matmul_inputs.fill(flat, values)
        if values == "uniform" and self._problem.dtype == "fp16":
            scale = 1.0
            while self._terms * scale**2 / 4 > _LARGEST_HALF_SUM:
                scale /= 2
            flat.mul_(scale)
        for slot in range(calls):
            for structure, operand in zip(self._problem.structures, self._operands(slot), strict=True):
                matmul_inputs.impose(structure, operand)

    def _operands(self, slot: int) -> list[torch.Tensor]:
        return [as_tensor(self.inputs[start:], spec) for start, spec in self._layout.inputs(slot)]
