"""What the worker and its referee say to each other. The worker imports this, so it needs no torch."""

from typing import Literal

from pydantic import BaseModel, Field

from kerneljudge.request import Precision, Size
from kerneljudge.result import Accuracy, Conditions, Mismatch, Timing, Verdict


class RunRequest(BaseModel):
    """Judge the runner whose channel comes with this."""

    problem: int
    size: Size
    precision: Precision | None
    """None for torch's own lower-precision baselines, which are timed whatever they answer."""
    call_seconds: float
    setup_seconds: float
    """Added for the first call, which may compile or tune."""
    load_seconds: float
    handover_ms: float | None
    """What an empty window costs. None asks for it to be measured, which only a clean runner may be."""


class Failure(BaseModel):
    """The submission is to blame."""

    kind: Literal["failure"] = "failure"
    verdict: Verdict
    message: str
    line: int | None = None
    mismatch: Mismatch | None = None
    runner_gone: bool = False
    needs_build: bool = False
    failed_build: str | None = None


class Measurement(BaseModel):
    kind: Literal["measurement"] = "measurement"
    precision: Precision
    accuracy: Accuracy
    timing: Timing
    handover_ms: float
    own_code_ran: bool
    library_work: list[str]


class Fault(BaseModel):
    """The referee itself went wrong, and exits."""

    kind: Literal["fault"] = "fault"
    cause: str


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
