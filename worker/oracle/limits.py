"""Limits from torch's own error, and whether they tell right answers from wrong ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

import torch

from kerneljudge.request import Dtype, Precision
from kerneljudge.result import Accuracy
from worker.compare import tolerances
from worker.compare.blocks import Block, block_cuts, block_of, is_finite
from worker.compare.errors import compare
from worker.compare.measure import Measure
from worker.ipc.description import Limit
from worker.ipc.errors import BadReference
from worker.model.inputs import CallInputs
from worker.oracle.honest import CoarseProducts, noisy, truncated
from worker.oracle.inspection import Operators
from worker.oracle.module import FP32, TF32, ReferenceModule

Errors = tuple[Accuracy, ...]
"""One for each output."""

_MARGIN = 2
"""A wrong answer is told from a right one if it errs by this many limits."""
_BF16_OVER_TF32 = 8
_TRUNCATED_MULTIPLE = 1.5
"""Truncation's error is mostly a bias, which hardly varies from kernel to kernel."""
_TIE_NOISE = {"fp32": 2**-21, "tf32": 2**-10, "fp16": 2**-10, "bf16": 2**-7}
_HALF_OUTPUTS: dict[str, Dtype] = {"float16": "fp16", "bfloat16": "bf16"}
_ANY = Accuracy(rms_error=math.inf, scatter=math.inf, worst_error=math.inf)


class Overflow(BadReference):
    """torch's own output is NaN or infinite where the truth is not."""


@dataclass(frozen=True)
class Case:
    """One call, with its truth."""

    inputs: CallInputs
    seed: int
    truth: Sequence[torch.Tensor]
    measures: Sequence[Measure]

    def errors_of(self, outputs: Sequence[torch.Tensor]) -> Errors:
        return tuple(map(error_of, outputs, self.truth, self.measures))


def error_of(output: torch.Tensor, truth: torch.Tensor, measure: Measure) -> Accuracy:
    finite = is_finite(truth)
    blocks = (Block(where, block_of(truth, where), finite) for where in block_cuts(truth.shape))
    errors = compare(blocks, output, measure).accuracy
    return errors if all(math.isfinite(error) for _, error in errors) else _ANY


def worse(*all_errors: Errors) -> Errors:
    return tuple(reduce(tolerances.worse, each) for each in zip(*all_errors, strict=True))


def times(factor: float, errors: Errors) -> Errors:
    return tuple(tolerances.times(factor, each) for each in errors)


def catches(limit: Limit, wrong: Errors) -> bool:
    return not all(map(tolerances.within, wrong, times(_MARGIN, limit.errors)))


def ceiling_of(finest: Limit, wrong_answers: Sequence[Errors]) -> Errors:
    """The most that any class may allow, and still fail each of them where it stands out most."""
    ceiling = [_ANY] * len(finest.errors)
    for wrong in wrong_answers:
        _, output, name = max(
            (getattr(wrong[output], name) / (getattr(limit, name) or 1e-30), output, name)
            for output, limit in enumerate(finest.errors)
            for name in ("rms_error", "worst_error")
        )
        most = _ANY.model_copy(update={name: getattr(wrong[output], name) / _MARGIN})
        ceiling[output] = tolerances.better(ceiling[output], most)
    return tuple(ceiling)


def under(ceiling: Errors | None, limits: Sequence[Limit]) -> tuple[Limit, ...]:
    """So that a wrong answer cannot pass by being taken for coarser arithmetic."""
    if ceiling is None:
        return tuple(limits)
    finest, *coarser = limits
    lowered = (worse(finest.errors, tuple(map(tolerances.better, each.errors, ceiling))) for each in coarser)
    return finest, *(
        each.model_copy(update={"errors": errors}) for each, errors in zip(coarser, lowered, strict=True)
    )


def loosest(limits: Sequence[Limit]) -> tuple[Limit, ...]:
    """For untimed trials. On positive values rounding errors add up, so they name no class."""
    return (Limit(precision=None, errors=limits[-1].errors),)


@dataclass(frozen=True)
class LimitRule:
    module: ReferenceModule
    operators: Operators

    def limits_on(self, case: Case, own: Errors, ties: int = 1, in_floats: bool = False) -> tuple[Limit, ...]:
        """From the finest class to the coarsest. `own` are torch's errors in the reference's own dtype."""
        if self.module.dtype != "fp32" or not self.operators.products:
            return self.limits_for(own)
        rounded = self.torchs_errors("tf32", case, ties, in_floats)
        cut = case.errors_of(self.module.run(case.inputs, case.seed, TF32, CoarseProducts(truncated)))
        tf32 = _without_scatter(times(tolerances.MULTIPLES["tf32"], rounded))
        return self.limits_for(own, tf32 if _ANY in cut else worse(tf32, _for_truncated(cut)))

    def limits_for(self, own: Errors, tf32: Errors | None = None) -> tuple[Limit, ...]:
        """`own` are torch's errors, and `tf32` is what that arithmetic needs."""
        dtype, terms = self.module.dtype, max((call.terms for call in self.operators.products), default=0)
        finest = _without_scatter(times(tolerances.MULTIPLES[dtype], own))
        classes: dict[Precision | None, Errors]
        if dtype != "fp32":
            classes = {None: worse(finest, self._floors(tolerances.half_limit(dtype, terms)))}
        else:
            floors = tolerances.class_limits(terms, self.operators.summed)
            classes = {"fp32": worse(finest, self._floors(floors["fp32"]))}
            coarsest = worse(classes["fp32"], self._floors(floors["bf16"]))
            if self.operators.products:
                classes["tf32"] = worse(classes["fp32"], tf32 or finest, self._floors(floors["tf32"]))
                coarsest = worse(coarsest, classes["tf32"], times(_BF16_OVER_TF32, tf32 or finest))
            classes["bf16"] = coarsest
        return tuple(Limit(precision=name, errors=errors) for name, errors in classes.items())

    def torchs_errors(self, arithmetic: str, case: Case, ties: int = 1, in_floats: bool = False) -> Errors:
        """`ties` is how often near ties are decided anew: in whole-numbered outputs, or in floats too."""
        switches = TF32 if arithmetic == "tf32" else FP32
        errors = case.errors_of(self.module.run(case.inputs, case.seed, switches))
        if _ANY in errors:
            raise Overflow(f"forward returns NaN or infinity in {arithmetic}, where its truth is finite.")
        # With no wider truth, only a rounding error in the inputs shows how much rounding matters.
        in_floats |= self.module.widening == 1
        counted = [in_floats or not spec.is_float for spec in self.module.signature.outputs]
        for _ in range(ties if any(counted) else 0):
            pairs = zip(counted, case.errors_of(self._with_noise(arithmetic, case)), strict=True)
            found = (each if counts and each != _ANY else tolerances.EXACT for counts, each in pairs)
            errors = worse(errors, tuple(found))
        return errors

    def _with_noise(self, arithmetic: str, case: Case) -> list[torch.Tensor]:
        change = partial(noisy, _TIE_NOISE[arithmetic])
        if arithmetic == "tf32":
            return self.module.run(case.inputs, case.seed, TF32, CoarseProducts(change))
        return self.module.run(
            CallInputs(list(map(change, case.inputs.tensors)), case.inputs.scalars), case.seed
        )

    def _floors(self, floor: Accuracy) -> Errors:
        def of(dtype: str) -> Accuracy:
            if half := _HALF_OUTPUTS.get(dtype):
                return tolerances.worse(floor, tolerances.half_limit(half))
            return floor if "float" in dtype else tolerances.EXACT

        return tuple(of(spec.dtype) for spec in self.module.signature.outputs)


def _without_scatter(errors: Errors) -> Errors:
    """Tensor cores' shrinkage, which the scatter leaves out, is already in torch's own error."""
    return tuple(each.model_copy(update={"scatter": each.rms_error}) for each in errors)


def _for_truncated(errors: Errors) -> Errors:
    return tuple(
        each.model_copy(update={"scatter": 2 * each.scatter}) for each in times(_TRUNCATED_MULTIPLE, errors)
    )
