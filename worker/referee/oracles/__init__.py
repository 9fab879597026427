"""An oracle gives the referee a problem's inputs, truth and limits. Nothing else there knows a problem."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import torch

from problems.signature import Scalar
from worker.ipc.description import Description, Limit
from worker.referee.blocks import Block


class Oracle(Protocol):
    description: Description
    inputs: torch.Tensor
    """The bytes of every slot's inputs, laid out as in the arena. No runner can reach them."""

    def generate(self, trial: int, calls: int, seed: int) -> list[list[Scalar]]:
        """Fills the first slots with fresh, secret inputs, and returns each call's scalars.

        `seed` is for the random numbers that forward draws, and has no bearing on the inputs.
        """

    def truth(self, slot: int, output: int) -> Iterator[Block]: ...

    def estimate(self, slot: int, output: int) -> Iterator[Block]:
        """torch's own output, which is quicker to get. Only where the description has `estimates`."""

    def limits_on(self, slot: int) -> Sequence[Limit]:
        """The trial's limits as torch's errors on these very inputs would set them. Empty if fixed."""

    def pause(self) -> None:
        """Until it is next asked something."""

    def close(self) -> None: ...
