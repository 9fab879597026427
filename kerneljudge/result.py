"""What the judge answers."""

from typing import Any

from pydantic import computed_field

from kerneljudge.feedback import feedback_for
from kerneljudge.problem_keys import problem_number
from kerneljudge.request import GradeRequest
from kerneljudge.result_fields import (
    Accuracy,
    BuildInfo,
    Conditions,
    Diagnostic,
    Implementation,
    KernelResources,
    Mismatch,
    ResultFields,
    Timing,
    Trial,
    Verdict,
)

__all__ = [
    "RULES_VERSION",
    "Accuracy",
    "BuildInfo",
    "Conditions",
    "Diagnostic",
    "Implementation",
    "KernelResources",
    "Mismatch",
    "Result",
    "Timing",
    "Trial",
    "Verdict",
    "result_for",
]

RULES_VERSION = 2
"""Raised whenever a change could alter a verdict or a time; results compare only within one version."""


class Result(ResultFields):
    """The verdict on one submission, and the measurements behind it."""

    rules_version: int = RULES_VERSION

    @computed_field  # type: ignore[prop-decorator]
    @property
    def feedback(self) -> str:
        """Short text fit for a model's next turn."""
        return feedback_for(self)

    def model_post_init(self, context: object) -> None:
        if not self.ranked and self.unranked_reason is None:
            self.unranked_reason = f"The verdict is {self.verdict}."


def result_for(request: GradeRequest, verdict: Verdict, message: str, **fields: Any) -> Result:
    """A result that says what was asked for."""
    return Result(
        verdict=verdict,
        message=message,
        problem=problem_number(request.problem_key),
        problem_key=request.problem_key,
        reference_sha256=request.reference_sha256,
        dtype=request.dtype,
        size=request.size if request.reference is None else "full",
        metadata=request.metadata,
        **fields,
    )
