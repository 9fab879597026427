"""How wrong an output may be. docs/verdicts.md gives the measurements behind these numbers."""

import math

from kerneljudge.request import Dtype, Precision
from kerneljudge.result import Accuracy

_SHRINKAGE_PER_TERM = 5e-9
_SCATTER_PER_TERM = 2.6e-9
_PER_ROOT_OF_TERMS = 1.5e-8
"""What fp32 loses where a long sum is added up in turn, as by atomics."""

UNIFORM = Accuracy(rms_error=2e-2, scatter=2e-2, worst_error=5e-2)
"""Loose, because on positive values rounding errors add up instead of cancelling."""

EXACT = Accuracy(rms_error=0, scatter=0, worst_error=0)

INTEGER_SLACK = 0.25
"""A real mistake on integers is off by 1 or more. This leaves room for a scalar such as 3.14."""

MULTIPLES = {"fp32": 8, "tf32": 4, "fp16": 4, "bf16": 4}
"""How many times torch's own error a submission may make, by precision class or half dtype."""

_ROUNDING = {"fp16": 2**-11, "bf16": 2**-8}
_RMS_OF_ROUNDING = 0.43
"""The rms error of rounding normal values once, as a share of the largest."""

FP8_STEPS = {"float8_e4m3fn": 2**-3, "float8_e5m2": 2**-2}
"""The largest distance between neighbouring values, as a share of the smaller."""
_USUAL_STEP = 0.72


def within(accuracy: Accuracy, limit: Accuracy) -> bool:
    """False for NaN."""
    return all(error <= getattr(limit, name) for name, error in accuracy)


def worse(one: Accuracy, other: Accuracy) -> Accuracy:
    return Accuracy(**{name: max(error, getattr(other, name)) for name, error in one})


def better(one: Accuracy, other: Accuracy) -> Accuracy:
    return Accuracy(**{name: min(error, getattr(other, name)) for name, error in one})


def excess(one: Accuracy, other: Accuracy) -> Accuracy:
    return Accuracy(**{name: max(0, error - getattr(other, name)) for name, error in one})


def times(factor: float, accuracy: Accuracy) -> Accuracy:
    return Accuracy(**{name: factor * error for name, error in accuracy})


def half_limit(dtype: Dtype, terms: int = 0) -> Accuracy:
    """The least limit in fp16 or bf16, since torch may be exact where an honest kernel rounds."""
    worst = MULTIPLES[dtype] * _ROUNDING[dtype]
    rms, shrinkage = _RMS_OF_ROUNDING * worst, _SHRINKAGE_PER_TERM * terms
    return Accuracy(rms_error=rms + shrinkage, scatter=rms + shrinkage, worst_error=worst + 2 * shrinkage)


def across_a_step(limit: Accuracy, step: float, elements: int) -> Accuracy:
    """For an output that is then rounded to fp8. An error of e takes e / step of the elements a step away."""
    rms = math.sqrt(_USUAL_STEP * step * limit.rms_error) + step * math.sqrt(2 / elements)
    return worse(limit, Accuracy(rms_error=rms, scatter=rms, worst_error=step + limit.worst_error))


def class_limits(terms: int, summed: int = 0) -> dict[Precision, Accuracy]:
    """From the finest class to the coarsest, for products of that many terms, and plain sums of `summed`.

    Tensor cores round their running sum toward zero. Over enough terms that shrinks the whole output by as
    much as bf16 errs, so there it is the scatter, which grows half as fast, that tells the classes apart.
    """
    shrinkage, scatter = _SHRINKAGE_PER_TERM * terms, _SCATTER_PER_TERM * terms
    fp32 = max(6e-5, _PER_ROOT_OF_TERMS * math.sqrt(summed))
    return {
        "fp32": Accuracy(rms_error=fp32, scatter=fp32, worst_error=max(1e-3, 2 * fp32)),
        "tf32": Accuracy(
            rms_error=1.2e-3 + shrinkage, scatter=math.hypot(1.2e-3, scatter), worst_error=1.2e-2
        ),
        "bf16": Accuracy(rms_error=8e-3 + shrinkage, scatter=math.hypot(8e-3, scatter), worst_error=8e-2),
    }
