"""What the referee keeps from one submission to the next, for as long as the problem stays the same."""

from functools import partial
from itertools import islice

import torch

from worker.referee.buffers import TrialBuffers
from worker.referee.checks import measure_of
from worker.referee.compare import compare
from worker.referee.mismatch import rehearse_locating
from worker.referee.oracles import Oracle
from worker.referee.transfers import transfer_bytes


class LoadedProblem:
    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        self.buffers = TrialBuffers(oracle.description.layout, oracle.inputs)

    @property
    def shared_bytes(self) -> int:
        """The memory that the referee's own allocator does not count."""
        layout, description = self.buffers.layout, self.oracle.description
        if not description.model:
            return layout.length
        transfer = transfer_bytes(layout.signature, description.blocks_per_transfer)
        return layout.total_bytes + transfer + description.model.oracle_bytes

    def rehearse(self) -> None:
        """Load every kernel and allocate all that judging needs, before a submission can take the memory."""
        oracle, buffers = self.oracle, self.buffers
        for trial in range(len(oracle.description.trials)):
            oracle.generate(trial, 1, 0)
            for output, (start, spec) in enumerate(buffers.layout.copies(0)):
                reader, measure = buffers.outputs[output], measure_of(oracle.description, trial, output)
                place = [start // spec.element_bytes, *torch.empty(spec.shape, device="meta").stride()]
                sample = reader.sample(reader.read(reader.sample_addresses([place]))[0])
                compare(islice(oracle.truth(0, output), 2), reader.at(place), measure, sample)
                if trial == 0:
                    rehearse_locating(partial(oracle.truth, 0, output), reader.at(place), measure)
        buffers.require_working_device()
        buffers.inputs_intact(1)

    def close(self) -> None:
        self.buffers.arena.close()
        self.oracle.close()
