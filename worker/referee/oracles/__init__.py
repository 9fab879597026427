"""An oracle gives the referee a problem's inputs, truth and limits. Nothing else there knows a problem."""

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

import torch

from problems.signature import Scalar
from worker.compare.blocks import Block
from worker.ipc.description import Description, Limit

Answer = Literal["truth", "estimate"]
"""An estimate is torch's own output. Where the description has `estimates`, it is quicker to get."""


class Oracle(Protocol):
    """Of one workload."""

    description: Description
    inputs: torch.Tensor
    """The bytes of every slot's inputs, laid out as in the arena. No runner can reach them."""
    scalars: list[list[Scalar]]
    """Of each call that was last generated."""
    seed: int
    """Of the random numbers that forward draws in those calls. It has no bearing on the inputs."""
    stable_error: float
    most_windows: int
    """Timing ends at this error of the median, or after so many windows. A costly truth makes them dear."""

    def generate(self, trial: int, calls: int) -> None:
        """Fills the first slots with secret inputs that the runner has not seen."""

    def blocks(self, answer: Answer, slot: int, output: int) -> Iterator[Block]: ...

    def rows(self, answer: Answer, slots: range) -> list[torch.Tensor]:
        """For each output, a row for each call. At most `calls_per_transfer` calls."""

    def limits_on(self, slot: int, *, ties: bool) -> Sequence[Limit] | None:
        """The trial's limits as torch's errors on these very inputs would set them.

        Empty if they are fixed, and None if torch itself overflows there.
        """

    def room_for_luck(self, slot: int) -> Sequence[Limit]:
        """In a half type, a limit for how far torch's error there moves with other roundings."""

    def save_weights(self) -> None:
        """In its sandbox's folder, if it has any."""

    def pause(self) -> None:
        """Until it is next asked something."""
