"""What the worker and its referee say to each other. The worker imports this, so it needs no torch."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from kerneljudge.request import Precision
from kerneljudge.result import Accuracy, Conditions, Mismatch, Timing, Verdict
from kerneljudge.result_fields import KernelTime, Phase
from problems.signature import Data, Structure
from worker.ipc.description import MAX_OPERATORS, Description, OperatorUse
from worker.ipc.oracle_messages import Text

FAILURE_FILE = "failure.pt"
RELEASE = b"release"
"""Asks the referee to free the last problem's memory, and is its answer."""
HEARTBEAT = b"heartbeat"
"""What a referee says every few seconds while it works on an answer."""
UNTIMED = b"untimed"
"""From the referee: nothing is timed until the worker has said the same back."""


class BuiltInOracle(Data):
    kind: Literal["built_in"] = "built_in"
    formula: str
    """As einsum takes it. The product is multiplied by the signature's scalar, if it has one."""
    structures: tuple[Structure, ...]


class SandboxedOracle(Data):
    """The first request for it comes with its channel."""

    kind: Literal["sandboxed"] = "sandboxed"
    process_group: int
    step_seconds: float


class ServedProblem(Data):
    description: Description
    oracle: BuiltInOracle | SandboxedOracle = Field(discriminator="kind")


class RunOptions(Data):
    precision: Precision
    """The coarsest class that passes."""
    call_seconds: float
    setup_seconds: float
    """Added for the first call, which may compile or tune."""
    load_seconds: float
    timed: bool = True
    is_torch: bool = False
    """A baseline, of which nobody asks whose code ran."""
    keep_failure: Path | None = None
    """A folder for the call that goes wrong."""


class RunRequest(Data):
    """Judge the runner whose channel comes with this."""

    problem: ServedProblem
    options: RunOptions
    runner_pid: int | None
    """None to take no notice of whether its threads wait for a core."""


class Failure(BaseModel):
    """The submission is to blame."""

    kind: Literal["failure"] = "failure"
    verdict: Verdict
    message: str
    line: int | None = None
    phase: Phase | None = None
    mismatch: Mismatch | None = None
    fits_class: Precision | None = None
    """The coarser class, which was not allowed, that its errors are within."""
    runner_gone: bool = False
    needs_build: bool = False
    failed_build: str | None = None


class KernelUse(BaseModel):
    """Distinct kernels, as a runner claims."""

    own: int = Field(ge=0, lt=1 << 16)
    total: int = Field(ge=0, lt=1 << 16)
    own_time_share: float | None = Field(ge=0, le=1)
    times: list[KernelTime] = Field([], max_length=12)
    """The longest first."""


class Observation(BaseModel):
    """Whose code ran, as a runner claims."""

    own_code_ran: bool = False
    own_code_matters: bool = False
    """Whether anything that it computed reaches the output."""
    library_work: list[Text] = Field([], max_length=3)
    library_uses: list[OperatorUse] = Field([], max_length=MAX_OPERATORS)
    library_ms: float = Field(0, ge=0, allow_inf_nan=False)
    """The device's time in a library's kernels, in one call."""
    kernels: KernelUse | None = None


class Measurement(BaseModel):
    kind: Literal["measurement"] = "measurement"
    precision: Precision | None
    accuracy: Accuracy
    timing: Timing
    seen: Observation


class Fault(BaseModel):
    """The referee itself went wrong, and exits."""

    kind: Literal["fault"] = "fault"
    cause: str
    known_to_be: Literal["lack_of_memory", "the_reference", "the_clock"] | None = None
    """Otherwise it takes a control to find out."""


Outcome = Measurement | Failure | Fault


class RunReport(BaseModel):
    outcome: Outcome = Field(discriminator="kind")
    submission_ran: bool = True
    conditions: Conditions | None = None
    seconds: dict[str, float] = {}


class Rejected(Exception):
    """Ends an evaluation."""

    def __init__(self, verdict: Verdict, message: str, **details: object) -> None:
        super().__init__(message)
        self.failure = Failure.model_validate({"verdict": verdict, "message": message, **details})
