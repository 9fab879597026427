"""How wrong an output may be. docs/verdicts.md gives the measurements behind these numbers."""

from kerneljudge.request import PRECISIONS, Precision
from kerneljudge.result import Accuracy

CLASSES: dict[Precision, Accuracy] = {
    "fp32": Accuracy(rms_error=6e-5, worst_error=1e-3),
    "tf32": Accuracy(rms_error=1.2e-3, worst_error=1.2e-2),
    "bf16": Accuracy(rms_error=8e-3, worst_error=8e-2),
}

UNIFORM = Accuracy(rms_error=2e-2, worst_error=5e-2)
"""Loose, because on positive values rounding errors add up instead of cancelling."""

INTEGER_SLACK = 0.25
"""A real mistake on integers is off by 1 or more. This leaves room for a scalar such as 3.14."""


def within(accuracy: Accuracy, limit: Accuracy) -> bool:
    """False for NaN."""
    return accuracy.rms_error <= limit.rms_error and accuracy.worst_error <= limit.worst_error


def precision_class(accuracy: Accuracy) -> Precision | None:
    return next((name for name in PRECISIONS if within(accuracy, CLASSES[name])), None)
