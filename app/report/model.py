"""The scores of one run. Every rate carries its denominator."""

from pydantic import BaseModel, Field, computed_field, field_serializer, field_validator

from app.batch.selection import short_name
from kerneljudge.result import Verdict


class Rate(BaseModel):
    count: int
    total: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def value(self) -> float | None:
        return self.count / self.total if self.total else None

    def __str__(self) -> str:
        return f"{self.count}/{self.total} ({self.value:.1%})" if self.total else "-"


class Mean(BaseModel):
    value: float | None
    of: int = Field(description="How many figures went into it.")


class Successes(BaseModel):
    """The scores under one definition of success."""

    correct: Rate = Field(description="Of the scored samples.")
    pass_at_k: dict[int, Mean] = Field(description="Over the problems with k scored samples, or none at all.")
    fast_p: dict[str, Rate] = Field(description="Problems whose first sample succeeded with speedup above p.")
    best_of_k_fast_p: dict[int, dict[str, Mean]] = Field(
        description="By k, then p: the chance that one of k samples succeeds with speedup above p."
    )
    geomean_speedup: Mean = Field(description="Over the first samples that succeeded.")
    geomean_speedup_all: Mean = Field(description="Over all samples that succeeded.")
    best_speedup: float | None
    first_speedups: list[float] = Field(description="The steps of the fast_p curve, in rising order.")


class Cause(BaseModel):
    verdict: Verdict
    cause: str
    count: int


class Tally(BaseModel):
    samples: int
    ungraded: int = Field(0, description="Further samples, with no result. The scores are then partial.")
    scored: int = Field(description="Samples other than internal_error and compiled.")
    verdicts: dict[Verdict, int]
    compile_rate: Rate = Field(description="Of the samples other than internal_error.")
    kernelbench: Successes = Field(description="Every correct result is a success.")
    ranked: Successes = Field(description="Only a ranked result is a success.")
    causes: list[Cause] = Field(description="The commonest causes of failure.")


class Scores(Tally):
    """Overall scores, and the same for each problem that counts."""

    first_sample: int = Field(description="The sample that fast_p looks at: 0, or the lowest in the run.")
    problems: dict[str, Tally] = Field(description="By key. In JSON, level1/17 is 17.")

    @field_validator("problems")
    @classmethod
    def _by_key(cls, problems: dict[str, Tally]) -> dict[str, Tally]:
        return {f"level1/{name}" if name.isdecimal() else name: tally for name, tally in problems.items()}

    @field_serializer("problems")
    def _by_short_name(self, problems: dict[str, Tally]) -> dict[str, Tally]:
        return {short_name(key): tally for key, tally in problems.items()}
