"""What a user asks the judge to grade."""

import re
from hashlib import sha256
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from kerneljudge.problem_keys import problem_key

Size = Literal["full", "v0", "small"]
DeviceKind = Literal["cuda", "cpu"]
Dtype = Literal["fp32", "fp16", "bf16"]
Precision = Literal["fp32", "tf32", "bf16"]

PRECISIONS: tuple[Precision, ...] = ("fp32", "tf32", "bf16")
"""From the finest class to the coarsest."""

MAX_CODE_BYTES = 1 << 20
TOO_LONG = f"The submission is longer than the limit of {MAX_CODE_BYTES >> 20} MiB."


def well_formed(text: str) -> str:
    """Replaces lone surrogates, which JSON and Python allow and UTF-8 does not."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def is_too_long(code: str) -> bool:
    return len(code) > MAX_CODE_BYTES or len(code.encode(errors="surrogatepass")) > MAX_CODE_BYTES


class GradeRequest(BaseModel):
    """One script or raw model response, and the options to grade it with."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    problem: int | str | None = Field(
        None,
        union_mode="left_to_right",
        description="A number, or a key such as level2/76. Beside a reference it is only a label.",
    )
    code: str = Field(description="A script that defines ModelNew, or a model's whole response.")
    level: int | None = Field(None, ge=1, le=99, description="With a number n, the problem is levelN/n.")
    reference: str | None = Field(
        None, description="The source of a file with Model, get_inputs() and get_init_inputs()."
    )
    dtype: Dtype = Field("fp32", description="What floating inputs and weights are cast to.")
    size: Size = Field("full", description="For the built-in problems. A reference has its own shapes.")
    device: DeviceKind | None = Field(None, description="Default: a GPU if there is one, else the CPU.")
    precision: Precision = Field("tf32", description="The coarsest arithmetic that passes.")
    repair: bool = Field(False, description="Drop compiler flags that fit only another toolchain or GPU.")
    timeout: float = Field(10.0, gt=0, le=120, description="Seconds allowed for one call of forward.")
    compile_baseline: bool = Field(False, description="Also time torch.compile, for speedup_vs_compile.")

    @property
    def problem_key(self) -> str | None:
        return None if self.problem is None else problem_key(self.problem, self.level)

    @property
    def reference_sha256(self) -> str | None:
        if self.reference is None:
            return None
        return sha256(self.reference.encode(errors="replace")).hexdigest()

    @model_validator(mode="after")
    def _names_a_problem(self) -> "GradeRequest":
        if self.problem_key is None and self.reference is None:
            raise ValueError("Give a problem or a reference.")
        return self
