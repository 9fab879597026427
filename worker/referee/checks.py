"""Decides whether the calls of a window were right, and words it when they were not."""

import math

from kerneljudge.request import Precision
from kerneljudge.result import Accuracy, Trial, Verdict
from worker.referee import tolerances
from worker.referee.buffers import TrialBuffers
from worker.referee.clock import Window
from worker.referee.compare import Sample, compare, locate
from worker.referee.protocol import Rejected

_INPUTS: dict[Trial, str] = {
    "normal": "normal random inputs",
    "integers": "small integer inputs, where the result is exact",
    "uniform": "torch.rand inputs",
}


class Checker:
    def __init__(self, buffers: TrialBuffers, allowed: Precision | None) -> None:
        self._buffers = buffers
        self._allowed = allowed
        problem, size = buffers.layout.problem, buffers.layout.size
        self._classes = tolerances.class_limits(math.prod(problem.shape(problem.summed_axes, size)))
        self._limits: dict[Trial, Accuracy] = {
            "normal": self._classes["bf16"],
            "integers": tolerances.EXACT,
            "uniform": tolerances.UNIFORM,
        }
        self.accuracy = tolerances.EXACT
        """The worst over all calls on normal values."""

    @property
    def precision(self) -> Precision:
        fitting = (name for name, limit in self._classes.items() if tolerances.within(self.accuracy, limit))
        return next(fitting, "bf16")

    def check(self, window: Window, trial: Trial) -> None:
        buffers = self._buffers
        if not buffers.inputs_intact(len(window.places)):
            raise Rejected(
                Verdict.WRONG_ANSWER, "forward changed its inputs, or wrote outside its output into them."
            )
        for slot, place in enumerate(window.places):
            sample = Sample(buffers.sample_positions, window.samples[slot])
            accuracy, finished = compare(buffers.truth(slot), buffers.output(place), trial, sample)
            if self._allowed and not tolerances.within(accuracy, self._limits[trial]):
                raise self._wrong(window, slot, trial, accuracy)
            if not finished:
                raise Rejected(
                    Verdict.WRONG_ANSWER, "The output was still changing after forward had returned."
                )
            if trial == "normal":
                self.accuracy = tolerances.worse(self.accuracy, accuracy)

    def check_precision(self) -> None:
        if self._allowed and not tolerances.within(self.accuracy, limit := self._classes[self._allowed]):
            excess = ", ".join(
                f"{name.replace('_', ' ')} {error:.1e} against a limit of {getattr(limit, name):.1e}"
                for name, error in self.accuracy
                if error > getattr(limit, name)
            )
            raise Rejected(
                Verdict.WRONG_ANSWER,
                f"The arithmetic is of class {self.precision}, coarser than the {self._allowed} allowed. "
                f"On {_INPUTS['normal']}: {excess}.",
            )

    def _wrong(self, window: Window, slot: int, trial: Trial, accuracy: Accuracy) -> Rejected:
        limit = self._limits[trial]
        threshold = limit.scatter / 2 if accuracy.worst_error <= limit.worst_error else limit.worst_error
        mismatch = locate(
            self._buffers.truth(slot), self._buffers.output(window.places[slot]), trial, threshold
        )
        got = "NaN or infinity (is it ever written?)" if mismatch.got is None else f"{mismatch.got:.7g}"
        total, share = self._buffers.layout.output_length, mismatch.wrong_share
        message = (
            f"Wrong on {_INPUTS[trial]}: output{mismatch.index} should be {mismatch.expected:.7g} and is "
            f"{got}. Wrong elements: {round(share * total):,} of {total:,} ({100 * share:.3g}%)."
        )
        if trial != "integers" and math.isfinite(accuracy.rms_error):
            message += f" The rms error is {accuracy.rms_error:.2g} of the truth's."
        return Rejected(Verdict.WRONG_ANSWER, message, mismatch=mismatch)
