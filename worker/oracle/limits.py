"""Limits from torch's own error, and whether they tell right answers from wrong ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import torch

from kerneljudge.request import Dtype, Precision
from kerneljudge.result import Accuracy
from worker.ipc.description import Limit
from worker.oracle.errors import BadReference
from worker.oracle.inputs import CallInputs, with_noise
from worker.oracle.module import ReferenceModule
from worker.referee import tolerances
from worker.referee.blocks import Block, block_cuts, block_of
from worker.referee.compare import Measure, compare

Errors = tuple[Accuracy, ...]
"""One for each output."""

_MARGIN = 2
"""A wrong answer is told from a right one if it errs by this many limits."""
_BF16_OVER_TF32 = 8
_TIE_NOISE = {"fp32": 2**-21, "tf32": 2**-10, "fp16": 2**-10, "bf16": 2**-7}
_HALF_OUTPUTS: dict[str, Dtype] = {"float16": "fp16", "bfloat16": "bf16"}


def errors_of(
    outputs: Sequence[torch.Tensor], truth: Sequence[torch.Tensor], typical: Sequence[float]
) -> Errors:
    def error(output: torch.Tensor, true: torch.Tensor, usual: float) -> Accuracy:
        blocks = (Block(where, block_of(true, where)) for where in block_cuts(true.shape))
        return compare(
            blocks, output, Measure("relative" if true.is_floating_point() else "equal", usual)
        ).accuracy

    return tuple(map(error, outputs, truth, typical or [0] * len(truth)))


def worse(*all_errors: Errors) -> Errors:
    return tuple(reduce(tolerances.worse, each) for each in zip(*all_errors, strict=True))


def is_finite(errors: Errors) -> bool:
    return all(math.isfinite(value) for accuracy in errors for _, value in accuracy)


def catches(limit: Limit, wrong: Errors) -> bool:
    return not all(
        tolerances.within(error, tolerances.times(_MARGIN, most))
        for error, most in zip(wrong, limit.errors, strict=True)
    )


def loosest(limits: Sequence[Limit]) -> tuple[Limit, ...]:
    """For untimed trials. On positive values rounding errors add up, so they name no class."""
    return (Limit(precision=None, errors=limits[-1].errors),)


@dataclass(frozen=True)
class LimitRule:
    module: ReferenceModule
    dtype: Dtype
    multiplies: bool

    def limits_on(
        self,
        inputs: CallInputs,
        seed: int,
        truth: Sequence[torch.Tensor],
        typical: Sequence[float],
        ties: int = 1,
    ) -> tuple[Limit, ...]:
        """From the finest class to the coarsest. `ties` is how often near ties are decided anew."""

        def limit(arithmetic: str, floor: Accuracy) -> Errors:
            errors = self._torchs_errors(arithmetic, inputs, seed, truth, typical, ties)
            multiple = tolerances.MULTIPLES[arithmetic]
            return worse(tuple(tolerances.times(multiple, each) for each in errors), self._floors(floor))

        if self.dtype != "fp32":
            classes: dict[Precision | None, Errors] = {
                None: limit(self.dtype, tolerances.half_limit(self.dtype))
            }
        else:
            floors = tolerances.class_limits(terms=0)
            classes = {"fp32": limit("fp32", floors["fp32"])}
            coarsest = worse(classes["fp32"], self._floors(floors["bf16"]))
            if self.multiplies:
                classes["tf32"] = worse(classes["fp32"], limit("tf32", floors["tf32"]))
                coarsest = worse(
                    coarsest, tuple(tolerances.times(_BF16_OVER_TF32, each) for each in classes["tf32"])
                )
            classes["bf16"] = coarsest
        # Tensor cores' shrinkage, which the scatter leaves out, is already in torch's own error.
        return tuple(
            Limit(
                precision=name,
                errors=tuple(each.model_copy(update={"scatter": each.rms_error}) for each in errors),
            )
            for name, errors in classes.items()
        )

    def _torchs_errors(
        self,
        arithmetic: str,
        inputs: CallInputs,
        seed: int,
        truth: Sequence[torch.Tensor],
        typical: Sequence[float],
        ties: int,
    ) -> Errors:
        tf32, specs = arithmetic == "tf32", self.module.signature.outputs
        errors = errors_of(self.module.run(inputs, seed, tf32=tf32), truth, typical)
        if not is_finite(errors):
            raise BadReference(f"forward returns NaN or infinity in {arithmetic}.")
        for attempt in range(0 if all(spec.is_float for spec in specs) else ties):
            torch.manual_seed(seed + attempt + 1)
            outputs = self.module.run(with_noise(inputs, _TIE_NOISE[arithmetic]), seed, tf32=tf32)
            pairs = zip(specs, errors_of(outputs, truth, typical), strict=True)
            errors = worse(errors, tuple(tolerances.EXACT if spec.is_float else each for spec, each in pairs))
        return errors

    def _floors(self, floor: Accuracy) -> Errors:
        def of(dtype: str) -> Accuracy:
            if half := _HALF_OUTPUTS.get(dtype):
                return tolerances.worse(floor, tolerances.half_limit(half))
            return floor if "float" in dtype else tolerances.EXACT

        return tuple(of(spec.dtype) for spec in self.module.signature.outputs)
