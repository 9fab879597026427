"""What the referee tells a runner. What a runner answers is in the referee's claims.py."""

from collections.abc import Sequence
from typing import Literal

from problems.signature import Data, Scalar
from worker.ipc.description import OperatorKind
from worker.ipc.layout import Layout
from worker.ipc.recipe import Recipe


class RunnerFacts(Data):
    """A runner's first words, to the worker. It has seen no user's text yet, so they are believed."""

    sees_launches: bool
    has_library: bool
    """Whether a vendor's math library is in its memory."""


class RunnerSetup(Data):
    """Comes first, with the arena's descriptor."""

    layout: Layout
    recipe: Recipe
    counted_from: OperatorKind
    timed: bool


class RunnerRequest(Data):
    do: Literal["empty_window", "idle_time", "load", "window", "pair_weights", "report"]
    """`idle_time` follows each empty window, and asks how long the GPU waited in place of the calls."""
    calls: int = 0
    observe: Literal["operators", "dataflow"] | None = None
    profile: bool = False
    scalars: Sequence[Sequence[Scalar]] = ()
    """Of each call."""
    seed: int = 0
    """Where forward is random, the seed of the first call. Each further call's is one higher."""
