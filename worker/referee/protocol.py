"""What the worker and its referee say to each other. The worker imports this, so it needs no torch."""

from typing import Literal

from pydantic import BaseModel, Field

from kerneljudge.request import Dtype, Precision
from kerneljudge.result import Accuracy, Conditions, Mismatch, Timing, Verdict
from kerneljudge.result_fields import KernelTime, Phase
from problems.signature import Data, Signature, Structure
from worker.ipc.description import Description

RELEASE = b"release"
"""Asks the referee to free the last problem's memory, and is its answer."""
HEARTBEAT = b"heartbeat"
"""What a referee says every few seconds while it works on an answer."""
UNTIMED = b"untimed"
"""From the referee: nothing is timed until the worker has said the same back."""


class MatmulProblem(Data):
    kind: Literal["matmul"] = "matmul"
    dtype: Dtype
    signature: Signature
    formula: str
    """As einsum takes it. The product is multiplied by the signature's scalar, if it has one."""
    structures: tuple[Structure, ...]


class ReferenceProblem(Data):
    """The first request for it comes with its oracle's channel."""

    kind: Literal["reference"] = "reference"
    dtype: Dtype
    description: Description
    process_group: int
    step_seconds: float


class RunRequest(Data):
    """Judge the runner whose channel comes with this."""

    problem: MatmulProblem | ReferenceProblem = Field(discriminator="kind")
    runner_pid: int | None
    """None to take no notice of whether its threads wait for a core."""
    precision: Precision | None
    """None for torch's own lower-precision baselines, which are timed whatever they answer."""
    call_seconds: float
    setup_seconds: float
    """Added for the first call, which may compile or tune."""
    load_seconds: float


class Failure(BaseModel):
    """The submission is to blame."""

    kind: Literal["failure"] = "failure"
    verdict: Verdict
    message: str
    line: int | None = None
    phase: Phase | None = None
    mismatch: Mismatch | None = None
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


class Measurement(BaseModel):
    kind: Literal["measurement"] = "measurement"
    precision: Precision | None
    weak: bool
    accuracy: Accuracy
    timing: Timing
    own_code_ran: bool
    library_work: list[str]
    replaced_an_operator: bool
    kernels: KernelUse | None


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
