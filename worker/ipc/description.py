"""All that the referee knows of a problem. For a reference, its oracle's sandbox wrote it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from kerneljudge.request import Precision
from kerneljudge.result import Accuracy
from problems.signature import Data, ElementType, Name
from worker.ipc.layout import Layout

MAX_NAMES = 100
MAX_BLOCKS_PER_TRANSFER = 8

Values = Literal["normal", "integers", "uniform", "own", "signed"]
"""The first three are the built-in problems'. Own inputs are get_inputs(); signed ones use randn for rand."""

OperatorKind = Literal["movement", "light", "heavy"]


class Limit(Data):
    precision: Precision | None
    """None where the errors name no class."""
    errors: tuple[Accuracy, ...]
    """The largest that pass, for each output."""
    weak: bool = False
    """Whether zeros, a stale output or the output for a sample of the input could pass."""


class TrialSpec(Data):
    values: Values
    limits: tuple[Limit, ...] = Field(min_length=1, max_length=3)
    """From the finest to the coarsest."""
    spike: float = 0
    """The factor by which a few inputs, at secret places, are enlarged."""
    typical: tuple[float, ...] = ()
    """Each output's usual rms, where outputs are so small that one call's can be near zero by chance."""


class Weight(Data):
    """Enough to recognise a parameter in any layout."""

    name: Name
    elements: int
    total: float
    norm: float


class ModelFacts(Data):
    """What only a reference has."""

    operators: dict[Name, int] = Field(max_length=MAX_NAMES)
    """How often one call of forward runs each."""
    counted_from: OperatorKind
    """The least kind of torch operator that could be doing this problem's work."""
    weights: tuple[Weight, ...] = Field(max_length=MAX_NAMES)
    weight_bytes: int = Field(ge=0, lt=1 << 50)
    weight_types: tuple[ElementType, ...]
    """Before they are cast to the request's dtype."""
    oracle_bytes: int = Field(ge=0, lt=1 << 50)


def is_one_operator(model: ModelFacts | None) -> bool:
    """As a built-in problem is. No part of such a problem may be left to a library."""
    return not model or sum(model.operators.values()) < 2


class Description(Data):
    layout: Layout
    trials: tuple[TrialSpec, ...] = Field(min_length=1, max_length=3)
    """Each is run once, untimed, in this order."""
    timed: int = Field(0, ge=0)
    """The trial of the timed calls, whose errors give the precision class."""
    allclose: float | None = None
    """Where even the finest limit is weak, an output within this tolerance passes too."""
    truth_dtype: ElementType = "float64"
    estimates: bool = False
    """Whether the truth is of a wider type than torch's own output, and so slower to get."""
    blocks_per_transfer: int = Field(1, ge=1, le=MAX_BLOCKS_PER_TRANSFER)
    model: ModelFacts | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        outputs = self.layout.signature.outputs
        counts = {len(limit.errors) for trial in self.trials for limit in trial.limits}
        counts |= {len(trial.typical) for trial in self.trials if trial.typical}
        if self.timed >= len(self.trials) or counts != {len(outputs)}:
            raise ValueError("the trials do not fit the outputs")
        if not all(spec.elements and spec.strides is None for spec in outputs):
            raise ValueError("an output is empty")
        return self
