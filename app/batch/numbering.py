"""Sample numbers for a batch, in which the turns of one trajectory share theirs."""

from app.batch.read.items import Generation
from common.sample_numbers import SampleNumbers


class Numbering:
    def __init__(self) -> None:
        self._samples = SampleNumbers()
        self._trajectories: dict[tuple[str, int | None, str], tuple[int, set[int]]] = {}
        self.repeated_turns = 0
        """How often a turn came again under the same names, and so began another trajectory."""

    @property
    def changed(self) -> int:
        return self._samples.changed

    def take(self, generation: Generation) -> int:
        problem, turn = generation.problem.key, generation.turn
        if turn is None:
            return self._samples.take(problem, generation.sample)
        name = (problem, generation.sample, turn.trajectory)
        known = self._trajectories.get(name)
        if known is None or turn.number in known[1]:
            self.repeated_turns += known is not None
            known = self._trajectories[name] = (self._samples.take(problem, generation.sample), set())
        known[1].add(turn.number)
        return known[0]
