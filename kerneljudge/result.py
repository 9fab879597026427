"""What the judge answers."""

from kerneljudge.feedback import feedback_for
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
]

RULES_VERSION = 1
"""Raised whenever a change could alter a verdict or a time; results compare only within one version."""


class Result(ResultFields):
    """The verdict on one submission, and the measurements behind it."""

    rules_version: int = RULES_VERSION

    @property
    def feedback(self) -> str:
        """Short text fit for a model's next turn."""
        return feedback_for(self)

    def model_post_init(self, context: object) -> None:
        if not self.ranked and self.unranked_reason is None:
            self.unranked_reason = f"The verdict is {self.verdict}."
