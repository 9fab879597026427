"""Sample numbers for a batch, in which the turns of one trajectory share theirs."""

from collections.abc import Hashable

from app.batch.read.items import Turn
from common.sample_numbers import SampleNumbers


class Numbering:
    def __init__(self) -> None:
        self._samples = SampleNumbers()
        self._trajectories: dict[tuple[Hashable, int | None, str], tuple[int, set[int]]] = {}
        self.repeated_turns = 0
        """How often a turn came again under the same names, and so began another trajectory."""

    @property
    def changed(self) -> int:
        return self._samples.changed

    def take(self, problem: Hashable, sample: int | None, turn: Turn | None) -> int:
        if turn is None:
            return self._samples.take(problem, sample)
        name = (problem, sample, turn.trajectory)
        known = self._trajectories.get(name)
        if known is None or turn.number in known[1]:
            self.repeated_turns += known is not None
            known = self._trajectories[name] = (self._samples.take(problem, sample), set())
        known[1].add(turn.number)
        return known[0]
