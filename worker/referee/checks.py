"""Decides whether the calls of a window were right, and words it when they were not."""

import math

from kerneljudge.request import Precision
from kerneljudge.result import Accuracy, Trial, Verdict
from worker.referee import tolerances
from worker.referee.clock import Window
from worker.referee.compare import Sample, compare, locate
from worker.referee.protocol import Lost
from worker.referee.table import Table

_EXACT = Accuracy(rms_error=0, worst_error=0)
_LIMITS: dict[Trial, Accuracy] = {
    "normal": tolerances.CLASSES["bf16"],
    "integers": _EXACT,
    "uniform": tolerances.UNIFORM,
}
_INPUTS: dict[Trial, str] = {
    "normal": "normal random inputs",
    "integers": "small integer inputs, where the result is exact",
    "uniform": "torch.rand inputs",
}


class Checker:
    def __init__(self, table: Table, allowed: Precision | None) -> None:
        self._table = table
        self._allowed = allowed
        self.accuracy = _EXACT
        """The worst over all calls on normal values."""

    @property
    def precision(self) -> Precision:
        return tolerances.precision_class(self.accuracy) or "bf16"

    def check(self, window: Window, trial: Trial) -> None:
        table = self._table
        if not table.inputs_intact(len(window.places)):
            raise Lost(
                Verdict.WRONG_ANSWER, "forward changed its inputs, or wrote outside its output into them."
            )
        for slot, place in enumerate(window.places):
            sample = Sample(table.sample_positions, window.samples[slot])
            accuracy, finished = compare(table.truth(slot), table.output(place), trial, sample)
            if self._allowed and not tolerances.within(accuracy, _LIMITS[trial]):
                raise self._wrong(window, slot, trial, accuracy)
            if not finished:
                raise Lost(Verdict.WRONG_ANSWER, "The output was still changing after forward had returned.")
            if trial == "normal":
                self.accuracy = Accuracy(
                    rms_error=max(self.accuracy.rms_error, accuracy.rms_error),
                    worst_error=max(self.accuracy.worst_error, accuracy.worst_error),
                )

    def check_precision(self) -> None:
        if self._allowed and not tolerances.within(self.accuracy, limit := tolerances.CLASSES[self._allowed]):
            raise Lost(
                Verdict.WRONG_ANSWER,
                f"The arithmetic is of class {self.precision}, coarser than the {self._allowed} allowed: on "
                f"{_INPUTS['normal']} the rms error is {self.accuracy.rms_error:.1e} "
                f"(limit {limit.rms_error:.1e}) and the worst {self.accuracy.worst_error:.1e} "
                f"(limit {limit.worst_error:.1e}).",
            )

    def _wrong(self, window: Window, slot: int, trial: Trial, accuracy: Accuracy) -> Lost:
        limit = _LIMITS[trial]
        threshold = limit.rms_error if accuracy.worst_error <= limit.worst_error else limit.worst_error
        mismatch = locate(self._table.truth(slot), self._table.output(window.places[slot]), trial, threshold)
        got = "NaN or infinity (is it ever written?)" if mismatch.got is None else f"{mismatch.got:.7g}"
        total, share = self._table.layout.output_length, mismatch.wrong_share
        message = (
            f"Wrong on {_INPUTS[trial]}: output{mismatch.index} should be {mismatch.expected:.7g} and is "
            f"{got}. Wrong elements: {round(share * total):,} of {total:,} ({100 * share:.3g}%)."
        )
        if trial != "integers" and math.isfinite(accuracy.rms_error):
            message += f" The rms error is {accuracy.rms_error:.2g} of the truth's."
        return Lost(Verdict.WRONG_ANSWER, message, mismatch=mismatch)
