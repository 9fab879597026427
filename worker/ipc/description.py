"""All that the judge knows of a problem. For a reference, its oracle's sandbox wrote it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from common.peaks import Arithmetic
from kerneljudge.request import Dtype, Precision
from kerneljudge.result import Accuracy, Trial
from problems.signature import Data, ElementType, Name, Signature
from worker.compare.measure import Measure
from worker.ipc.layout import Layout
from worker.ipc.recipe import Recipe

MAX_OPERATORS = 500
MAX_BLOCKS_PER_TRANSFER = 8
ANY_SIZE = 1 << 62
UNSEEN = "unseen"
"""The name of a library's work that no operator showed."""
FEW_ELEMENTS = 4096
"""A wrong output of fewer could pass one call by chance."""

OperatorKind = Literal["movement", "light", "heavy"]


class Limit(Data):
    precision: Precision | None
    """None where the errors name no class."""
    errors: tuple[Accuracy, ...]
    """The largest that pass, for each output."""


class Values(Data):
    """A kind of inputs."""

    trial: Trial
    signed: bool = False
    """Whether normal draws take the place of uniform ones."""
    factor: float = 1
    """By which all values grow, or the few that are spiked."""
    shift: float = 0


class TrialSpec(Data):
    values: Values
    measures: tuple[Measure, ...]
    """For each output."""
    limits: tuple[Limit, ...] = Field(min_length=1, max_length=3)
    """From the finest to the coarsest."""


class OperatorUse(Data):
    """The calls of one of torch's operators at one size, in one call of forward."""

    name: Name
    family: Literal["product", "arithmetic", "movement"]
    size: int
    """A product's multiplications, and otherwise the elements of the largest argument. No dtype alters it."""
    count: int = Field(1, ge=1, lt=1 << 30)
    ms: float = Field(0, ge=0, allow_inf_nan=False)
    """The device's time for each of them."""
    fuses: int = 0
    """The size of the operators that it also does the work of, as attention does a softmax's."""


class Description(Data):
    layout: Layout
    recipe: Recipe
    dtype: Dtype
    """The coarsest floating type of its inputs and weights."""
    trials: tuple[TrialSpec, ...] = Field(min_length=1, max_length=9)
    """Each is run once, untimed, in this order."""
    timed: int = Field(0, ge=0)
    """The trial of the timed calls, whose errors give the precision class."""
    weak: bool = False
    """Whether zeros, a stale output or the output for a sample of the input could pass."""
    truth_dtype: ElementType = "float64"
    estimates: bool = False
    """Whether the truth is of a wider type than torch's own output, and so slower to get."""
    blocks_per_transfer: int = Field(1, ge=1, le=MAX_BLOCKS_PER_TRANSFER)
    operators: tuple[OperatorUse, ...] = Field(max_length=MAX_OPERATORS)
    """With torch's default switches."""
    one_operator: bool
    """No part of such a problem may be left to a library."""
    counted_from: OperatorKind
    """The least kind of torch operator that could be doing this problem's work."""
    flops: int | None = Field(None, ge=0, lt=1 << 62)
    arithmetic: Arithmetic = "bf16"
    """The quickest that most of them may be done in. Tensor cores are as fast in fp16 as in bf16."""
    weight_bytes: int = Field(0, ge=0, lt=1 << 50)
    oracle_bytes: int = Field(0, ge=0, lt=1 << 50)
    constant_inputs: bool = False
    differs_in_eval: bool = False

    @property
    def signature(self) -> Signature:
        return self.layout.signature

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        outputs = self.signature.outputs
        counts = {len(limit.errors) for trial in self.trials for limit in trial.limits}
        counts |= {len(trial.measures) for trial in self.trials}
        if self.timed >= len(self.trials) or counts != {len(outputs)}:
            raise ValueError("the trials do not fit the outputs")
        if not all(spec.elements and spec.strides is None for spec in outputs):
            raise ValueError("an output is empty")
        return self
