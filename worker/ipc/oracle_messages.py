"""What an oracle's sandbox is asked, and what it answers. Answers are parsed as a stranger's words."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from kerneljudge.request import DeviceKind
from problems.signature import Data, Name, Scalar
from worker.ipc.description import Description, Limit
from worker.ipc.recipe import Recipe

Text = Annotated[str, AfterValidator(lambda text: text[:1000].replace("\0", "\\0"))]
Extra = Literal["wide_truth", "secret_constants", "signed", "spiked", "integers", "small", "large", "shifted"]
"""What calibration can do without. If the oracle dies while trying one, it starts again without."""


class OracleSetup(Data):
    """From the worker, for each workload in turn. The oracle answers with each step, then a description."""

    device: DeviceKind
    recipe: Recipe
    host_bytes: int
    workloads: int = 1
    timed: bool = True
    without: tuple[Extra, ...] = ()


class OracleRequest(Data):
    """From the referee."""

    do: Literal["attach", "generate", "recall", "truth", "estimate", "limits", "luck", "save_weights"]
    """`recall` says that the referee has put back the inputs of an earlier window."""
    workload: int = 0
    trial: int = 0
    calls: int = 0
    """With a truth or an estimate: that many whole calls from `slot` on, in place of one transfer."""
    seed: int = 0
    scalars: Sequence[Sequence[Scalar]] = ()
    slot: int = 0
    output: int = 0
    transfer: int = 0
    ties: bool = False
    """Whether limits should allow for near ties in floating outputs too."""


class OracleAnswer(Data):
    error: Text | None = None
    is_the_references: bool = False
    """The error is one that no submission could have caused."""
    device_is_crowded: bool = False
    """Another process holds much of the memory that was lacking."""
    step: Name | None = None
    extra: Extra | None = None
    description: Description | None = None
    scalars: list[list[Scalar]] = Field([], max_length=100)
    finite: bool = True
    """Whether all of the output is, that a truth is handed over of."""
    limits: tuple[Limit, ...] | None = ()
    """None if torch itself overflows on these inputs."""
