"""Chooses a reference's trials. The timed one must fail zeros, a stale output and a sample of the input."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import torch

from worker.ipc.description import Limit, TrialSpec, Values
from worker.oracle.inputs import CallInputs, InputSource, with_a_tenth_lost
from worker.oracle.inspection import require_same_shapes
from worker.oracle.limits import Errors, LimitRule, catches, errors_of, loosest, worse
from worker.oracle.steps import Steps

_SPIKES = (1e2, 1e4, 1e6)
_FEW_ELEMENTS = 4096
_DRAWS_FOR_FEW = 4
"""A submission has to pass at least this many calls of the timed trial."""


@dataclass(frozen=True)
class TrialChooser:
    """Its seeds are fixed, so a reference always gets the same limits. No submission sees these inputs."""

    source: InputSource
    rule: LimitRule

    def choose(self, steps: Steps) -> tuple[tuple[TrialSpec, ...], int]:
        """The trials, and which of them is timed."""
        steps.begin("running on its own inputs")
        plain = [self._measured("own")]
        if signed := steps.attempt("running on signed inputs", "signed", self._signed):
            plain.append(signed)
        # Positive inputs would let the identity pass for ReLU, so signed ones come first.
        timed = min(reversed(plain), key=_weak_classes)
        for spiked in self._spiked(plain[-1].values, steps) if _weak_classes(timed) else ():
            timed = min(timed, spiked, key=_weak_classes)
            if not _weak_classes(timed):
                break
        trials = [*plain, timed] if timed.spike else plain
        untimed = [each.model_copy(update={"limits": loosest(each.limits)}) for each in trials]
        index = trials.index(timed)
        return (*untimed[:index], timed, *untimed[index + 1 :]), index

    def draw(self, values: Values, spike: float, seed: int) -> CallInputs:
        inputs = self.source.draw(seed, signed=values == "signed", spike=spike)
        require_same_shapes(self.rule.module.signature, inputs)
        return inputs

    def _signed(self) -> TrialSpec | None:
        self.draw("signed", 0, seed=0)
        return self._measured("signed") if self.source.has_signed else None

    def _spiked(self, values: Values, steps: Steps) -> Iterator[TrialSpec]:
        """The smallest spikes first, since large ones can overflow an honest kernel's exponential."""
        for spike in _SPIKES:
            doing = "running on inputs with a few large values"
            if not (trial := steps.attempt(doing, "spikes", partial(self._measured, values, spike))):
                return
            yield trial

    def _measured(self, values: Values, spike: float = 0) -> TrialSpec:
        module = self.rule.module
        few = min(spec.elements for spec in module.signature.outputs) < _FEW_ELEMENTS
        seeds = range(1, 1 + (_DRAWS_FOR_FEW if few else 1))
        typical: tuple[float, ...] = ()
        if few:
            sizes = [list(map(_rms, module.run(self.draw(values, spike, seed), seed))) for seed in seeds]
            typical = tuple(map(statistics.median_high, zip(*sizes, strict=True)))
        limits, wrongs = zip(*(self._one_draw(values, spike, seed, typical) for seed in seeds), strict=True)
        wrong_answers = [worse(*each) for each in zip(*wrongs, strict=True)]
        classes = []
        for same_class in zip(*limits, strict=True):
            limit = Limit(
                precision=same_class[0].precision, errors=worse(*(each.errors for each in same_class))
            )
            weak = not all(catches(limit, wrong) for wrong in wrong_answers)
            classes.append(limit.model_copy(update={"weak": weak}))
        return TrialSpec(values=values, spike=spike, typical=typical, limits=tuple(classes))

    def _one_draw(
        self, values: Values, spike: float, seed: int, typical: tuple[float, ...]
    ) -> tuple[tuple[Limit, ...], list[Errors]]:
        """The limits that these inputs ask for, and the errors of each wrong answer."""
        module, inputs = self.rule.module, self.draw(values, spike, seed)
        truth = module.truth(inputs, seed)
        limits = self.rule.limits_on(inputs, seed, truth, typical)
        wrong = [errors_of([each.new_zeros(()).expand_as(each) for each in truth], truth, typical)]
        sampled = with_a_tenth_lost(inputs)
        del inputs
        if sampled:
            wrong.append(errors_of(module.run(sampled, seed), truth, typical))
        del sampled
        wrong.append(errors_of(module.run(self.draw(values, spike, seed + 100), seed), truth, typical))
        return limits, wrong


def _weak_classes(trial: TrialSpec) -> int:
    """Of those that pass by default."""
    return sum(limit.weak for limit in trial.limits if limit.precision != "bf16")


def _rms(output: torch.Tensor) -> float:
    small = output.is_floating_point() and output.numel() < _FEW_ELEMENTS
    return float(output.double().square().mean().sqrt()) if small else 0
