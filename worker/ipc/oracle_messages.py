"""What an oracle's sandbox is asked, and what it answers. Answers are parsed as a stranger's words."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from kerneljudge.request import DeviceKind, Dtype
from problems.signature import Data, Name, Scalar
from worker.ipc.description import Description, Limit

Text = Annotated[str, AfterValidator(lambda text: text[:1000].replace("\0", "\\0"))]
Extra = Literal["wide_truth", "signed", "spikes"]
"""What calibration can do without. If the oracle dies while trying one, it starts again without."""


class OracleSetup(Data):
    """From the worker, once the oracle has started. It answers with each step, then with a description."""

    device: DeviceKind
    dtype: Dtype
    host_bytes: int
    without: tuple[Extra, ...] = ()


class OracleRequest(Data):
    """From the referee."""

    do: Literal["attach", "generate", "truth", "estimate", "limits"]
    trial: int = 0
    calls: int = 0
    seed: int = 0
    slot: int = 0
    output: int = 0
    transfer: int = 0


class OracleAnswer(Data):
    error: Text | None = None
    broke_a_rule: bool = False
    """The error is one that no submission could have caused."""
    device_is_crowded: bool = False
    """Another process holds much of the memory that was lacking."""
    step: Name | None = None
    extra: Extra | None = None
    description: Description | None = None
    scalars: list[list[Scalar]] = Field([], max_length=100)
    limits: tuple[Limit, ...] = ()
