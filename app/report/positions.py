"""Which sample and turn a result is, from what its sender put into `metadata`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from app.batch.numbering import Numbering
from app.batch.read.fields import USUAL_NAMES
from app.batch.read.items import BadRow, Turn
from app.batch.read.names import plain, whole_number
from app.report.summary import SampleSummary


class Positions:
    """Numbers results by the rules by which `grade` numbers a table's rows."""

    def __init__(self) -> None:
        self._numbering = Numbering()

    @property
    def repeated_turns(self) -> int:
        return self._numbering.repeated_turns

    def given(self, summary: SampleSummary, sample: int | None, turn: Turn | None) -> SampleSummary:
        number = self._numbering.take(summary.task, sample, turn)
        return replace(summary, sample=number, turn=turn.number if turn else None)

    def read(
        self, summary: SampleSummary, metadata: Mapping[str, Any] | None, sample_id: int | None = None
    ) -> SampleSummary:
        """`sample_id` is a server's, which gives every turn a number of its own."""
        cells = {plain(name): value for name, value in (metadata or {}).items()}
        sample, turn = _number(cells, "sample"), _number(cells, "turn")
        if turn is None:
            return self.given(summary, sample_id if sample is None else sample, None)
        names = (*USUAL_NAMES["trajectory"], "model", *(USUAL_NAMES["sample"] if sample is None else ()))
        return self.given(summary, sample, Turn(turn, repr([cells.get(plain(name)) for name in names])))


def _number(cells: Mapping[str, Any], role: str) -> int | None:
    for name in USUAL_NAMES[role]:
        if (cell := cells.get(plain(name))) is not None:
            with suppress(BadRow):
                return whole_number(role, cell)
    return None
