"""What the worker and its referee say to each other. The worker imports this, so it needs no torch."""

from pydantic import BaseModel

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
    verdict: Verdict
    message: str
    line: int | None = None
    mismatch: Mismatch | None = None
    runner_gone: bool = False
    needs_build: bool = False
    failed_build: str | None = None


class Measurement(BaseModel):
    precision: Precision
    accuracy: Accuracy
    timing: Timing
    handover_ms: float
    own_code_ran: bool
    library_work: list[str]


class RunReport(BaseModel):
    """One of failure, measurement and fault."""

    failure: Failure | None = None
    measurement: Measurement | None = None
    fault: str | None = None
    """The referee itself went wrong, and exits."""
    submission_ran: bool = True
    conditions: Conditions | None = None
    seconds: dict[str, float] = {}


class Rejected(Exception):
    """Ends a match."""

    def __init__(self, verdict: Verdict, message: str, **details: object) -> None:
        super().__init__(message)
        self.failure = Failure.model_validate({"verdict": verdict, "message": message, **details})
