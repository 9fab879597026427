"""Decides whether the calls of a window were right."""

import math
from collections.abc import Sequence
from pathlib import Path

import torch

from kerneljudge.request import PRECISIONS, Precision
from kerneljudge.result import Accuracy, Verdict
from worker.compare import tolerances
from worker.compare.errors import OutputCheck, compare
from worker.ipc.description import Limit
from worker.ipc.transfers import calls_per_transfer
from worker.referee import wording
from worker.referee.agreement import agreement
from worker.referee.buffers import TrialBuffers
from worker.referee.clock import Window
from worker.referee.failing_call import save_failing_call
from worker.referee.mismatch import locate
from worker.referee.oracles import Answer, Oracle
from worker.referee.protocol import Agreement, Rejected, Step

_LOOSEST_FOR_ESTIMATES = 0.05


class Checker:
    def __init__(self, oracle: Oracle, buffers: TrialBuffers, step: Step, keep_failure: Path | None) -> None:
        self._oracle = oracle
        self._buffers = buffers
        self._step = step
        self._keep_failure = keep_failure
        self._description = oracle.description
        self._reached = [0] * len(self._description.trials)
        """For each trial, the finest of its limits that every call has met."""
        self.passed: set[int] = set()
        self._estimates = self._description.estimates
        self._too_coarse: Rejected | None = None
        self.accuracy = tolerances.EXACT
        """The worst over the calls of the timed trial that were compared with the truth."""
        self.agreement: Agreement | None = None
        self._compared: dict[tuple[Answer, int], list[OutputCheck | None]] = {}
        """Of the window's calls that were compared at once."""

    @property
    def precision(self) -> Precision | None:
        timed = self._description.timed
        return self._description.trials[timed].limits[self._reached[timed]].precision

    def check(self, window: Window, trial: int) -> None:
        self._compared = {}
        if self._step.tolerance and not self.agreement:
            outputs = enumerate(self._outputs(window, 0))
            pairs = [(self._oracle.blocks("estimate", 0, index), output) for index, output in outputs]
            self.agreement = agreement(pairs, self._step.tolerance)
        if not self._buffers.inputs_intact(len(window.places[0])):
            raise Rejected(
                Verdict.WRONG_ANSWER, "forward changed its inputs, or wrote outside its output into them."
            )
        for slot in range(len(window.places[0])):
            if not self._is_near_torch(window, slot, trial):
                self._check_against_truth(window, slot, trial)
            self.passed.add(trial)

    def check_precision(self) -> None:
        if self._too_coarse:
            self._too_coarse.failure.fits_class = self.precision
            raise self._too_coarse

    def _check_against_truth(self, window: Window, slot: int, trial: int) -> None:
        comparisons = self._compare("truth", window, slot, trial)
        self._classify(window, slot, trial, comparisons)
        if not all(each.finished for each in comparisons):
            raise Rejected(Verdict.WRONG_ANSWER, "The output was still changing after forward had returned.")
        for each in comparisons if trial == self._description.timed else ():
            self.accuracy = tolerances.worse(self.accuracy, each.accuracy)

    def _compare(self, answer: Answer, window: Window, slot: int, trial: int) -> list[OutputCheck]:
        measures, readers = self._description.trials[trial].measures, self._buffers.outputs
        slots = range(slot, min(slot + calls_per_transfer(self._description), len(window.places[0])))
        if len(slots) > 1 and (answer, slot) not in self._compared:
            self._compare_at_once(answer, window, slots, trial)
        known = self._compared.get((answer, slot)) or [None] * len(readers)
        return [
            known[output]
            or compare(
                self._oracle.blocks(answer, slot, output),
                reader.at(window.places[output][slot]),
                measures[output],
                reader.sample(window.samples[output][slot]),
            )
            for output, reader in enumerate(readers)
        ]

    def _compare_at_once(self, answer: Answer, window: Window, slots: range, trial: int) -> None:
        calls, measures = slice(slots.start, slots.stop), self._description.trials[trial].measures
        by_output = [
            reader.compare_calls(
                truths, window.places[output][calls], window.samples[output][calls], measures[output]
            )
            for output, (truths, reader) in enumerate(
                zip(self._oracle.rows(answer, slots), self._buffers.outputs, strict=True)
            )
        ]
        for slot, *checks in zip(slots, *by_output, strict=True):
            self._compared[answer, slot] = checks

    def _is_near_torch(self, window: Window, slot: int, trial: int) -> bool:
        """A limit is at least four times torch's own error, so within half of it from torch is within it."""
        limit = self._description.trials[trial].limits[self._reached[trial]]
        # Where torch's output is mostly rounding noise, errors relative to it mean nothing.
        noise = self._description.weak or any(
            each.rms_error > _LOOSEST_FOR_ESTIMATES for each in limit.errors
        )
        timed = trial == self._description.timed
        # The timed trial's first call gives the class and the accuracy, which takes the truth.
        if noise or not self._estimates or (timed and trial not in self.passed):
            return False
        pairs = zip(self._compare("estimate", window, slot, trial), limit.errors, strict=True)
        near = all(
            each.finished and tolerances.within(each.accuracy, tolerances.times(0.5, most))
            for each, most in pairs
        )
        if timed:
            self._estimates = near  # After one miss, the detour would only double the cost.
        return near

    def _classify(self, window: Window, slot: int, trial: int, comparisons: list[OutputCheck]) -> None:
        limits: Sequence[Limit] = self._description.trials[trial].limits
        if _first_beyond(comparisons, reached := limits[self._reached[trial]]) is None:
            return
        # A few elements may lie at a step, as of floor, and have fallen to its other side.
        pairs = zip(comparisons, reached.errors, strict=True)
        few = all(each.accuracy.rms_error <= most.rms_error for each, most in pairs)
        # Errors have long tails. What torch itself makes of these inputs may excuse them.
        if (torchs := self._oracle.limits_on(slot, ties=few)) is None:
            return
        limits = _widened(limits, torchs)
        if _first_beyond(comparisons, limits[-1]) is not None:
            limits = _widened(limits, self._oracle.room_for_luck(slot))
        while (output := _first_beyond(comparisons, limit := limits[self._reached[trial]])) is not None:
            accuracy, errors = comparisons[output].accuracy, limit.errors[output]
            if self._reached[trial] + 1 == len(limits):
                raise self._wrong(window, slot, trial, output, accuracy, errors)
            self._reached[trial] += 1
            if self._allows(limit) and not self._allows(limits[self._reached[trial]]):
                last = limits[-1].errors[output]
                if tolerances.within(accuracy, last):
                    self._too_coarse = self._wrong(window, slot, trial, output, accuracy, errors, coarse=True)

    def _allows(self, limit: Limit) -> bool:
        return PRECISIONS.index(limit.precision or "fp32") <= PRECISIONS.index(self._step.precision)

    def _wrong(
        self,
        window: Window,
        slot: int,
        trial: int,
        output: int,
        accuracy: Accuracy,
        limit: Accuracy,
        *,
        coarse: bool = False,
    ) -> Rejected:
        spec = self._description.trials[trial]
        found = self._outputs(window, slot)
        mismatch = locate(
            lambda: self._oracle.blocks("truth", slot, output),
            found[output],
            spec.measures[output],
            (spec.limits[0].errors[output], limit),
            spec.values.trial,
        )
        mismatch.output = output
        rms_error = accuracy.rms_error if spec.measures[output].kind == "relative" else math.nan
        message = wording.wrong_output(
            spec.values, self._description.signature.outputs[output], mismatch, rms_error
        )
        if backward := self._description.recipe.backward:
            message += backward.element_of(self._description.signature.outputs[output].name, mismatch.index)
        # An error that the loose limit of the first trial would have let through says nothing of this one.
        first = self._description.trials[0].limits[0].errors[output]
        if coarse:
            message += f" {wording.beyond_class(self._step.precision, accuracy, limit)}"
        elif not (trial in self.passed or tolerances.within(accuracy, first)):
            message += f" {wording.CAUSES.get(spec.values.trial, '')}"
        if folder := self._keep_failure:
            save_failing_call(folder, self._oracle, slot, found)
        return Rejected(Verdict.WRONG_ANSWER, message.strip(), mismatch=mismatch)

    def _outputs(self, window: Window, slot: int) -> list[torch.Tensor]:
        return [
            reader.at(places[slot])
            for reader, places in zip(self._buffers.outputs, window.places, strict=True)
        ]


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
