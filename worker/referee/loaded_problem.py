"""What the referee keeps from one submission to the next, for as long as the problem stays the same."""

from functools import partial
from itertools import islice

import torch

from worker.compare.errors import compare
from worker.referee.buffers import TrialBuffers
from worker.referee.mismatch import rehearse_locating
from worker.referee.oracles import Oracle


class LoadedProblem:
    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        self.buffers = TrialBuffers(oracle.description.layout, oracle.inputs)

    @property
    def shared_bytes(self) -> int:
        """The memory that the referee's own allocator does not count."""
        return self.buffers.layout.length + self.oracle.foreign_bytes

    def rehearse(self) -> None:
        """Load every kernel and allocate all that judging needs, before a submission can take the memory."""
        oracle, buffers, trials = self.oracle, self.buffers, self.oracle.description.trials
        for trial in reversed(range(len(trials))):
            oracle.generate(trial, 1, 0)
        for output, (start, spec) in enumerate(buffers.layout.copies(0)):
            reader, truth = buffers.outputs[output], partial(oracle.estimate, 0, output)
            place = [start // spec.element_bytes, *torch.empty(spec.shape, device="meta").stride()]
            sample = reader.sample(reader.read(reader.sample_addresses([place]))[0])
            ways = {
                (each.kind, bool(each.cap)): each for each in (trial.measures[output] for trial in trials)
            }
            for measure in ways.values():
                compare(islice(truth(), 2), reader.at(place), measure, sample)
            rehearse_locating(truth, reader.at(place), trials[0].measures[output])
        buffers.require_working_device()
        buffers.inputs_intact(1)

    def close(self) -> None:
        self.buffers.arena.close()
        self.oracle.close()
