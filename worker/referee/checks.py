"""Decides whether the calls of a window were right, and words it when they were not."""

import math
from collections.abc import Callable, Iterator, Sequence

from kerneljudge.request import PRECISIONS, Precision
from kerneljudge.result import Accuracy, Trial, Verdict
from worker.ipc.description import Description, Limit, TrialSpec, Values
from worker.referee import tolerances
from worker.referee.blocks import Block
from worker.referee.buffers import TrialBuffers
from worker.referee.clock import Window
from worker.referee.compare import Measure, OutputCheck, compare
from worker.referee.mismatch import locate
from worker.referee.oracles import Oracle
from worker.referee.protocol import Rejected

_INPUTS: dict[Values, tuple[Trial, str]] = {
    "normal": ("normal", "normal random inputs"),
    "integers": ("integers", "small integer inputs, where the result is exact"),
    "uniform": ("uniform", "torch.rand inputs"),
    "own": ("uniform", "the reference's own inputs"),
    "signed": ("normal", "signed inputs (torch.randn in place of torch.rand)"),
}
_LOOSEST_FOR_ESTIMATES = 0.05
_ONLY_POSITIVE = " It is right on the reference's own inputs, so it seems to rely on their being positive."


class Checker:
    def __init__(self, oracle: Oracle, buffers: TrialBuffers, allowed: Precision | None) -> None:
        self._oracle = oracle
        self._buffers = buffers
        self._allowed = allowed
        self._description = oracle.description
        self._reached = [0] * len(self._description.trials)
        """For each trial, the finest of its limits that every call has met."""
        self._passed: set[int] = set()
        self._estimates = self._description.estimates
        self._too_coarse = ""
        self.accuracy = tolerances.EXACT
        """The worst over the calls of the timed trial that were compared with the truth."""

    @property
    def limit(self) -> Limit:
        """The submission's precision class."""
        timed = self._description.timed
        return self._description.trials[timed].limits[self._reached[timed]]

    def check(self, window: Window, trial: int) -> None:
        if not self._buffers.inputs_intact(len(window.places[0])):
            raise Rejected(
                Verdict.WRONG_ANSWER, "forward changed its inputs, or wrote outside its output into them."
            )
        for slot in range(len(window.places[0])):
            if self._is_near_torch(window, slot, trial):
                continue
            comparisons = self._compare(self._oracle.truth, window, slot, trial)
            if self._allowed:
                self._classify(window, slot, trial, comparisons)
            if not all(each.finished for each in comparisons):
                raise Rejected(
                    Verdict.WRONG_ANSWER, "The output was still changing after forward had returned."
                )
            for each in comparisons if trial == self._description.timed else ():
                self.accuracy = tolerances.worse(self.accuracy, each.accuracy)
            self._passed.add(trial)

    def check_precision(self) -> None:
        if self._too_coarse:
            raise Rejected(
                Verdict.WRONG_ANSWER,
                f"The arithmetic is of class {self.limit.precision}, coarser than the {self._allowed} "
                f"allowed. {self._too_coarse}",
            )

    def _compare(
        self, truth: Callable[[int, int], Iterator[Block]], window: Window, slot: int, trial: int
    ) -> list[OutputCheck]:
        return [
            compare(
                truth(slot, output),
                reader.at(window.places[output][slot]),
                measure_of(self._description, trial, output),
                reader.sample(window.samples[output][slot]),
            )
            for output, reader in enumerate(self._buffers.outputs)
        ]

    def _is_near_torch(self, window: Window, slot: int, trial: int) -> bool:
        """A limit is at least four times torch's own error, so within half of it from torch is within it."""
        limit = self._description.trials[trial].limits[self._reached[trial]]
        # Where torch's output is mostly rounding noise, errors relative to it mean nothing.
        meaningful = not limit.weak and all(each.rms_error < _LOOSEST_FOR_ESTIMATES for each in limit.errors)
        timed = trial == self._description.timed
        # The timed trial's first call gives the class and the accuracy, which takes the truth.
        if not (self._estimates and meaningful) or (timed and trial not in self._passed):
            return False
        pairs = zip(self._compare(self._oracle.estimate, window, slot, trial), limit.errors, strict=True)
        near = all(
            each.finished
            and (not self._allowed or tolerances.within(each.accuracy, tolerances.times(0.5, most)))
            for each, most in pairs
        )
        if timed:
            self._estimates = near  # After one miss, the detour would only double the cost.
        return near

    def _classify(self, window: Window, slot: int, trial: int, comparisons: list[OutputCheck]) -> None:
        spec = self._description.trials[trial]
        if _first_beyond(comparisons, spec.limits[self._reached[trial]]) is None:
            return
        # Errors have long tails. What torch itself makes of these inputs may excuse them.
        limits = _widened(spec.limits, self._oracle.limits_on(slot))
        while (output := _first_beyond(comparisons, limit := limits[self._reached[trial]])) is not None:
            accuracy, errors = comparisons[output].accuracy, limit.errors[output]
            coarser = limits[self._reached[trial] + 1 :]
            if not coarser or (coarser[0].weak and not self._allows(coarser[0])):
                raise self._wrong(window, slot, trial, output, accuracy, errors)
            self._reached[trial] += 1
            if self._allows(limit) and not self._allows(coarser[0]):
                self._too_coarse = f"On {_inputs(spec)}: {_excess(accuracy, errors)}."
                if accuracy.scatter < accuracy.rms_error / 10:
                    self._too_coarse += " Nearly all of it is one common factor, as from a wrong constant."

    def _allows(self, limit: Limit) -> bool:
        assert self._allowed
        return PRECISIONS.index(limit.precision or "fp32") <= PRECISIONS.index(self._allowed)

    def _wrong(
        self, window: Window, slot: int, trial: int, output: int, accuracy: Accuracy, limit: Accuracy
    ) -> Rejected:
        spec, measure = self._description.trials[trial], measure_of(self._description, trial, output)
        tensor = self._description.layout.signature.outputs[output]
        limits = (spec.limits[0].errors[output], limit)
        found = self._buffers.outputs[output].at(window.places[output][slot])
        mismatch = locate(
            lambda: self._oracle.truth(slot, output), found, measure, limits, _INPUTS[spec.values][0]
        )
        mismatch.output = output
        got = "NaN or infinity" if mismatch.got is None else f"{mismatch.got:.7g}"
        total, share = tensor.elements, mismatch.wrong_share
        message = (
            f"Wrong on {_inputs(spec)}: {tensor.name}{mismatch.index or ''} should be "
            f"{mismatch.expected:.7g} and is {got}. "
            f"Wrong elements: {round(share * total):,} of {total:,} ({100 * share:.3g}%). {mismatch.pattern}"
        ).strip()
        if measure.kind == "relative" and math.isfinite(accuracy.rms_error):
            message += f" The rms error is {accuracy.rms_error:.2g} of the truth's."
        # An error that the loose limit of the first trial would have let through says nothing about signs.
        first = self._description.trials[0].limits[0].errors[output]
        untried = trial not in self._passed and spec.values == "signed" and not spec.spike
        if untried and not tolerances.within(accuracy, first):
            message += _ONLY_POSITIVE
        return Rejected(Verdict.WRONG_ANSWER, message, mismatch=mismatch)


def measure_of(description: Description, trial: int, output: int) -> Measure:
    spec = description.trials[trial]
    if not description.layout.signature.outputs[output].is_float:
        return Measure("equal")
    if spec.values == "integers":
        return Measure("integers")
    return Measure("relative", spec.typical[output] if spec.typical else 0, description.allclose)


def _first_beyond(comparisons: list[OutputCheck], limit: Limit) -> int | None:
    """The first output that does not meet the limit."""
    for output, (each, errors) in enumerate(zip(comparisons, limit.errors, strict=True)):
        if not (each.close or tolerances.within(each.accuracy, errors)):
            return output
    return None


def _widened(limits: Sequence[Limit], others: Sequence[Limit]) -> Sequence[Limit]:
    if not others:
        return limits
    return [
        limit.model_copy(update={"errors": tuple(map(tolerances.worse, limit.errors, other.errors))})
        for limit, other in zip(limits, others, strict=True)
    ]


def _inputs(trial: TrialSpec) -> str:
    spikes = f" of which a few are {trial.spike:,.0f} times as large" if trial.spike else ""
    return _INPUTS[trial.values][1] + spikes


def _excess(accuracy: Accuracy, limit: Accuracy) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {error:.1e} against a limit of {getattr(limit, name):.1e}"
        for name, error in accuracy
        if error > getattr(limit, name)
    )
