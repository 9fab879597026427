"""An oracle gives the referee a problem's inputs, truth and limits. Nothing else there knows a problem."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import torch

from problems.signature import Scalar
from worker.compare.blocks import Block
from worker.ipc.description import Description, Limit


class Oracle(Protocol):
    description: Description
    inputs: torch.Tensor
    """The bytes of every slot's inputs, laid out as in the arena. No runner can reach them."""
    scalars: list[list[Scalar]]
    """Of each call that was last generated."""
    foreign_bytes: int
    """Its memory that the referee's own allocator does not count."""
    stable_error: float
    """Of a median that needs no more windows. A costly truth makes more of them dear."""

    def generate(self, trial: int, calls: int, seed: int) -> None:
        """Fills the first slots with fresh, secret inputs.

        `seed` is for the random numbers that forward draws, and has no bearing on the inputs.
        """

    def truth(self, slot: int, output: int) -> Iterator[Block]: ...

    def estimate(self, slot: int, output: int) -> Iterator[Block]:
        """torch's own output, which is quicker to get. Only where the description has `estimates`."""

    def limits_on(self, slot: int, *, ties: bool) -> Sequence[Limit] | None:
        """The trial's limits as torch's errors on these very inputs would set them.

        Empty if they are fixed, and None if torch itself overflows there.
        """

    def save_weights(self) -> None:
        """In its sandbox's folder, if it has any."""

    def pause(self) -> None:
        """Until it is next asked something."""

    def close(self) -> None: ...
