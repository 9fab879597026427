"""What a user asks the judge to grade."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Size = Literal["full", "v0", "small"]
DeviceKind = Literal["cuda", "cpu"]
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

    problem: int = Field(description="The problem's number.")
    code: str = Field(description="A script that defines ModelNew, or a model's whole response.")
    size: Size = "full"
    device: DeviceKind | None = Field(None, description="Default: a GPU if there is one, else the CPU.")
    precision: Precision = Field("tf32", description="The coarsest arithmetic that passes.")
    repair: bool = Field(False, description="Drop compiler flags that fit only another toolchain or GPU.")
    timeout: float = Field(10.0, gt=0, le=120, description="Seconds allowed for one call of forward.")
