"""Chooses a reference's trials. The timed one must fail zeros, a stale output and a sample of the input."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import torch

from worker.compare.blocks import are_equal, is_finite, on_host_if_small
from worker.compare.measure import Measure
from worker.ipc.description import FEW_ELEMENTS, Limit, TrialSpec, Values
from worker.ipc.errors import BadReference
from worker.model.inputs import OWN, SIGNED, CallInputs, InputSource
from worker.oracle import scales
from worker.oracle.inspection import require_same_shapes
from worker.oracle.limits import FEW_TOKENS, Case, Errors, LimitRule, better, catches, ceiling_of, worse
from worker.oracle.module import unless_refused
from worker.oracle.steps import Steps

_SPIKES = (1e2, 1e4, 1e6)
_ENOUGH_BESIDE_OTHERS = 64
"""A bias's gradient shows its rounding in one draw, and more would cost the large outputs' truth each."""
_DRAWS_FOR_FEW = 4
"""A submission has to pass at least this many calls of the timed trial."""


@dataclass(frozen=True)
class MeasuredTrial:
    spec: TrialSpec
    torchs_errors: Errors
    wrong_answers: list[Errors]
    sizes: list[float]
    """The rms of each output."""

    @property
    def weak(self) -> bool:
        return not self._tells_apart(self.spec.limits[0])

    @property
    def ceiling(self) -> Errors | None:
        return None if self.weak else ceiling_of(self.spec.limits[0], self.wrong_answers)

    def weak_classes(self) -> int:
        """Of those that pass by default."""
        return sum(not self._tells_apart(limit) for limit in self.spec.limits if limit.precision != "bf16")

    def _tells_apart(self, limit: Limit) -> bool:
        pairs = zip(self.spec.measures, limit.errors, strict=True)
        unchecked = any(measure.kind == "equal" and errors.rms_error >= 1 for measure, errors in pairs)
        return not unchecked and all(catches(limit, wrong) for wrong in self.wrong_answers)


class TrialChooser:
    """Its seeds are fixed, so a reference always gets the same limits. No submission sees these inputs."""

    def __init__(self, source: InputSource, rule: LimitRule) -> None:
        self.source = source
        self.rule = rule
        self._not_finite: list[float] = []
        """The share of each output, on the reference's own inputs."""
        self.first_truth: list[torch.Tensor] = []
        """That of the first case, if it is known already."""

    def choose(self, steps: Steps) -> tuple[list[MeasuredTrial], MeasuredTrial]:
        """Those that could be timed, and the one that is."""
        steps.begin("running on its own inputs")
        plain = [self._measured(OWN)]
        if signed := steps.attempt("running on signed inputs", "signed", self._signed):
            plain.append(signed)
        # Positive inputs would let the identity pass for ReLU, so signed ones come first.
        timed = min(reversed(plain), key=MeasuredTrial.weak_classes)
        needs_spikes = timed.weak_classes() and not self.has_constant_inputs
        for spiked in self._spiked(plain[-1].spec.values, steps) if needs_spikes else ():
            timed = min(timed, spiked, key=MeasuredTrial.weak_classes)
            if not timed.weak_classes():
                break
        return plain if timed in plain else [*plain, timed], timed

    @cached_property
    def has_constant_inputs(self) -> bool:
        return all(map(are_equal, self.draw(OWN, 1).tensors, self.draw(OWN, 2).tensors))

    def draw(self, values: Values, seed: int) -> CallInputs:
        inputs = self.source.draw(seed, values)
        require_same_shapes(self.rule.module.signature, inputs)
        return inputs

    def case(self, values: Values, seed: int, least: Sequence[float] = ()) -> Case:
        """`least` is the least rms of each output that its errors are relative to."""
        return self.case_of(values, self.draw(values, seed), seed, least)

    def case_of(self, values: Values, inputs: CallInputs, seed: int, least: Sequence[float]) -> Case:
        known, self.first_truth = self.first_truth * ((values, seed) == (OWN, 1)), []
        truth = list(map(on_host_if_small, known or self.rule.module.truth(inputs, seed)))
        shares = [0 if is_finite(each) else max(scales.share_not_finite(each), 1e-9) for each in truth]
        if values == OWN:
            require_numbers(truth)
            self._not_finite = shares
        elif any(share > 2 * own for share, own in zip(shares, self._not_finite, strict=True)):
            raise BadReference("forward returns NaN or infinity.")
        return Case(inputs, seed, truth, measures_for(truth, least, median=bool(self.rule.operators.choices)))

    def _signed(self) -> MeasuredTrial | None:
        if not any(each.free and each.uniform for each in self.source.freedoms):
            return None
        return self._measured(SIGNED)

    def _spiked(self, base: Values, steps: Steps) -> Iterator[MeasuredTrial]:
        """The smallest spikes first, since large ones can overflow an honest kernel's exponential."""
        for factor in _SPIKES:
            measure = partial(self._measured, Values(trial="spiked", signed=base.signed, factor=factor))
            if not (trial := steps.attempt("running on inputs with a few large values", "spiked", measure)):
                return
            yield trial

    def _measured(self, values: Values) -> MeasuredTrial:
        module = self.rule.module
        few = [spec.elements < FEW_ELEMENTS for spec in module.signature.outputs]
        # A near tie would spoil the limits for all calls. Each call's own are allowed for at a miss.
        few_tokens = 0 < self.rule.operators.choices < FEW_TOKENS
        combined = better if few_tokens else worse
        seeds = range(1, 1 + (_DRAWS_FOR_FEW if any(few) or few_tokens else 1))
        least = []
        if any(few):
            # So small an output can be near zero by chance.
            runs = [_sizes(module.run(self.draw(values, seed), seed)) for seed in seeds]
            least = [statistics.median_high(each) * small for *each, small in zip(*runs, few, strict=True)]
        elements = [spec.elements for spec in module.signature.outputs]
        if not (all(few) or few_tokens) and min(elements) >= _ENOUGH_BESIDE_OTHERS:
            seeds = seeds[:1]
        first, *others = draws = [self._one_draw(values, seed, least) for seed in seeds]
        limits = tuple(
            Limit(precision=same[0].precision, errors=combined(*(each.errors for each in same)))
            for same in zip(*(each.spec.limits for each in draws), strict=True)
        )
        return MeasuredTrial(
            first.spec.model_copy(update={"limits": limits}),
            combined(first.torchs_errors, *(each.torchs_errors for each in others)),
            [worse(*same) for same in zip(*(each.wrong_answers for each in draws), strict=True)],
            first.sizes,
        )

    def _one_draw(self, values: Values, seed: int, least: Sequence[float]) -> MeasuredTrial:
        module, case = self.rule.module, self.case(values, seed, least)
        own = self.rule.torchs_errors(module.dtype, case)
        spec = TrialSpec(values=values, measures=tuple(case.measures), limits=self.rule.limits_on(case, own))
        wrong = [case.errors_of([each.new_zeros(()).expand_as(each) for each in case.truth])]
        sizes = [scales.rms_of(each, how.cap) for each, how in zip(case.truth, case.measures, strict=True)]
        sampled = _with_a_tenth_lost(case.inputs)
        case = replace(case, inputs=CallInputs([], []))
        if sampled:
            with unless_refused():
                wrong.append(case.errors_of(module.run(sampled, seed)))
        del sampled
        wrong.append(case.errors_of(module.run(self.draw(values, seed + 1), seed)))
        return MeasuredTrial(spec, own, wrong, sizes)


def measures_for(
    truth: Sequence[torch.Tensor], least: Sequence[float] = (), *, median: bool = False
) -> list[Measure]:
    return [
        Measure("relative", size, cap=scales.cap_of(each), median=median)
        if each.is_floating_point()
        else Measure("equal")
        for each, size in zip(truth, least or [0] * len(truth), strict=True)
    ]


def require_numbers(truth: Sequence[torch.Tensor]) -> None:
    """Some NaN and infinities are a mask's, or the reference's business."""
    if any(not is_finite(each) and scales.share_not_finite(each) == 1 for each in truth):
        raise BadReference("forward returns NaN or infinity in every element of an output.")


def _sizes(outputs: Sequence[torch.Tensor]) -> list[float]:
    return [scales.rms_of(each, scales.cap_of(each)) for each in outputs]


def _with_a_tenth_lost(inputs: CallInputs) -> CallInputs | None:
    """What a kernel that skips a tenth of its input would see. None if the inputs are too small for that.

    A lost element takes its neighbour's value, which keeps the distribution, and indices valid and sorted.
    """
    tensors = [tensor.clone(memory_format=torch.contiguous_format) for tensor in inputs.tensors]
    large = [tensor for tensor in tensors if tensor.numel() >= 100]
    # Columns of indices may each have their own range, so those lose whole rows.
    lines = [each.view(-1) if each.is_floating_point() else each for each in large]
    for line in (lines := [each for each in lines if len(each) >= 10]):
        lost = line[5::10]
        lost.copy_(line[4::10][: len(lost)].clone())
    return CallInputs(tensors, inputs.scalars) if lines else None
