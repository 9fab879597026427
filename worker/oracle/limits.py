"""Limits from torch's own error, and whether they tell right answers from wrong ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any

import torch

from kerneljudge.request import Dtype, Precision
from kerneljudge.result import Accuracy
from problems.signature import TensorSpec
from worker.compare import tolerances
from worker.compare.blocks import Block, block_cuts, block_of, is_finite, on_host_if_small
from worker.compare.errors import compare
from worker.compare.measure import Measure
from worker.ipc.description import Limit
from worker.ipc.errors import BadReference
from worker.model.inputs import CallInputs
from worker.model.loading import tensors_of
from worker.model.operators import AtenMode
from worker.oracle.honest import CoarseProducts, FusedArithmetic, truncated
from worker.oracle.inspection import Operators
from worker.oracle.module import FP32, TF32, ReferenceModule, Switches, all_of, unless_refused
from worker.oracle.near_ties import NotedScores, OtherChoices
from worker.oracle.noise import ChangeableInput, noisy
from worker.oracle.thresholds import ExactThresholds

Errors = tuple[Accuracy, ...]
"""One for each output."""

_MARGIN = 2
"""A wrong answer is told from a right one if it errs by this many limits."""
_BF16_OVER_TF32 = 8
_TRUNCATED_MULTIPLE = 1.5
"""Truncation's error is mostly a bias, which hardly varies from kernel to kernel."""
_TF32_NOISE = 2**-10
_TIES = 8
"""A tie of two is missed once in 2**8 times."""
_OTHER_CHOICES_MULTIPLE = 1.5
"""No kernel decides more near ties the other way than all."""
FEW_TOKENS = 64
"""Of fewer tokens, half may go to other experts by chance."""
_HALF_OUTPUTS: dict[str, Dtype] = {"float16": "fp16", "bfloat16": "bf16"}
ANY = Accuracy(rms_error=math.inf, scatter=math.inf, worst_error=math.inf, median_error=math.inf)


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

    @cached_property
    def changeable_inputs(self) -> list[ChangeableInput]:
        return [ChangeableInput(each) for each in self.inputs.tensors]


def error_of(output: torch.Tensor, truth: torch.Tensor, measure: Measure) -> Accuracy:
    output, truth = on_host_if_small(output), on_host_if_small(truth)
    finite = is_finite(truth)
    blocks = (Block(where, block_of(truth, where), finite) for where in block_cuts(truth.shape))
    errors = compare(blocks, output, measure).accuracy
    return errors if all(math.isfinite(error) for _, error in errors) else ANY


def worse(*all_errors: Errors) -> Errors:
    return tuple(reduce(tolerances.worse, each) for each in zip(*all_errors, strict=True))


def better(*all_errors: Errors) -> Errors:
    return tuple(reduce(tolerances.better, each) for each in zip(*all_errors, strict=True))


def times(factor: float, errors: Errors) -> Errors:
    return tuple(tolerances.times(factor, each) for each in errors)


def catches(limit: Limit, wrong: Errors) -> bool:
    return not all(map(tolerances.within, wrong, times(_MARGIN, limit.errors)))


def ceiling_of(finest: Limit, wrong_answers: Sequence[Errors]) -> Errors:
    """The most that any class may allow, and still fail each of them where it stands out most."""
    ceiling = [ANY] * len(finest.errors)
    for wrong in wrong_answers:
        _, output, name = max(
            (getattr(wrong[output], name) / (getattr(limit, name) or 1e-30), output, name)
            for output, limit in enumerate(finest.errors)
            for name in ("rms_error", "worst_error")
        )
        most = ANY.model_copy(update={name: getattr(wrong[output], name) / _MARGIN})
        ceiling[output] = tolerances.better(ceiling[output], most)
    return tuple(ceiling)


def under(ceiling: Errors | None, limits: Sequence[Limit]) -> tuple[Limit, ...]:
    """So that a wrong answer cannot pass by being taken for coarser arithmetic."""
    if ceiling is None:
        return tuple(limits)
    finest, *coarser = limits
    lowered = (worse(finest.errors, better(each.errors, ceiling)) for each in coarser)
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

    def limits_at_a_miss(self, case: Case, *, few: bool) -> tuple[Limit, ...]:
        """For a call that missed the trial's limits: in a `few` elements, or in its rms error too."""
        whole_numbers = not all(spec.is_float for spec in self.module.signature.outputs)
        ties = _TIES if few or whole_numbers else 1
        limits = self.limits_on(case, self.torchs_errors(self.module.dtype, case, ties, few), ties, few)
        if not self.operators.choices:
            return limits
        finest = self._with_other_choices(case, FP32, None)
        coarser = self._with_other_choices(case, TF32, CoarseProducts(truncated)) if limits[1:] else finest
        return tuple(
            limit.model_copy(update={"errors": worse(limit.errors, finest, coarser if index else finest)})
            for index, limit in enumerate(limits)
        )

    def limits_on(self, case: Case, own: Errors, ties: int = 1, in_floats: bool = False) -> tuple[Limit, ...]:
        """From the finest class to the coarsest. `own` are torch's errors in the reference's own dtype."""
        if self.module.dtype != "fp32" or not self.operators.products:
            return self.limits_for(own)
        rounded = self.torchs_errors("tf32", case, ties, in_floats)
        cut = case.errors_of(self.module.run(case.inputs, case.seed, TF32, CoarseProducts(truncated)))
        tf32 = without_scatter(times(tolerances.MULTIPLES["tf32"], rounded))
        return self.limits_for(own, tf32 if ANY in cut else worse(tf32, _for_truncated(cut)))

    def limits_for(self, own: Errors, tf32: Errors | None = None) -> tuple[Limit, ...]:
        """`own` are torch's errors, and `tf32` is what that arithmetic needs."""
        dtype, terms = self.module.dtype, max((call.terms for call in self.operators.products), default=0)
        finest = without_scatter(times(tolerances.MULTIPLES[dtype], own))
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

    def honest_run(
        self, inputs: CallInputs, seed: int, switches: Switches = FP32, watch: Any = None
    ) -> list[torch.Tensor]:
        """torch's outputs, with the further roundings of a fused kernel."""
        fused = FusedArithmetic(self.module.own_dtype) if self.operators.fusing_rounds else None
        return self.module.run(inputs, seed, switches, all_of([fused, watch]))

    def noisy_run(self, case: Case, watch: Any = None) -> list[torch.Tensor]:
        """An honest run with a rounding error's noise in its inputs."""
        tensors = [each.noisy() for each in case.changeable_inputs]
        weights = [(each, each) for _, each in tensors_of(self.module.model)]
        exact = ExactThresholds([*zip(tensors, case.inputs.tensors, strict=True), *weights])
        inputs = CallInputs(tensors, case.inputs.scalars)
        return self.honest_run(inputs, case.seed, watch=all_of([watch, exact]))

    def torchs_errors(
        self,
        arithmetic: str,
        case: Case,
        ties: int = 1,
        in_floats: bool = False,
        outputs: Sequence[torch.Tensor] = (),
    ) -> Errors:
        """`ties` is how often near ties are decided anew: in whole-numbered outputs, or in floats too.

        `outputs` are those of an honest run on the case, if there has been one.
        """
        switches = TF32 if arithmetic == "tf32" else FP32
        errors = case.errors_of(outputs or self.honest_run(case.inputs, case.seed, switches))
        if ANY in errors and self.operators.fusing_rounds:
            errors = case.errors_of(self.module.run(case.inputs, case.seed, switches))
        if ANY in errors:
            raise Overflow(f"forward returns NaN or infinity in {arithmetic}, where its truth is finite.")
        # With no wider truth, only a rounding error in the inputs shows how much rounding matters.
        in_floats |= self.module.widening == 1
        counted = [in_floats or not spec.is_float for spec in self.module.signature.outputs]
        if self.operators.choices and self.module.widening > 1:
            ties = 0  # Their near ties are decided anew at a miss, and no further than they are near.
        for _ in range(ties if any(counted) else 0):
            with unless_refused():
                pairs = zip(counted, case.errors_of(self._with_noise(arithmetic, case)), strict=True)
                found = (each if counts and each != ANY else tolerances.EXACT for counts, each in pairs)
                errors = worse(errors, tuple(found))
        return errors

    def _with_noise(self, arithmetic: str, case: Case) -> list[torch.Tensor]:
        if arithmetic == "tf32":
            return self.module.run(case.inputs, case.seed, TF32, CoarseProducts(partial(noisy, _TF32_NOISE)))
        return self.noisy_run(case)

    def _with_other_choices(self, case: Case, switches: Switches, rounding: AtenMode | None) -> Errors:
        noted = NotedScores()
        self.honest_run(case.inputs, case.seed, switches, all_of([rounding, noted]))
        errors = case.errors_of(self.module.truth(case.inputs, case.seed, OtherChoices(noted.scores)))
        errors = tuple(tolerances.EXACT if each == ANY else each for each in errors)
        if self.operators.choices >= FEW_TOKENS:
            errors = tuple(each.model_copy(update={"median_error": 0}) for each in errors)
        return without_scatter(times(_OTHER_CHOICES_MULTIPLE, errors))

    def _floors(self, floor: Accuracy) -> Errors:
        def of(spec: TensorSpec) -> Accuracy:
            if half := _HALF_OUTPUTS.get(spec.dtype):
                return tolerances.worse(floor, tolerances.half_limit(half))
            if step := tolerances.FP8_STEPS.get(spec.dtype):
                return tolerances.across_a_step(floor, step, spec.elements)
            return floor if spec.is_float else tolerances.EXACT

        floors = map(of, self.module.signature.outputs)
        return tuple(each.model_copy(update={"median_error": each.rms_error / 2}) for each in floors)


def without_scatter(errors: Errors) -> Errors:
    """Tensor cores' shrinkage, which the scatter leaves out, is already in torch's own error."""
    return tuple(each.model_copy(update={"scatter": each.rms_error}) for each in errors)


def _for_truncated(errors: Errors) -> Errors:
    return tuple(
        each.model_copy(update={"scatter": 2 * each.scatter}) for each in times(_TRUNCATED_MULTIPLE, errors)
    )
