"""What the judge makes of a reference. A result holds it when the script is the reference itself."""

from pydantic import BaseModel, Field

OWN_SUBMISSION = "# The reference itself, for its facts.\nclass ModelNew(Model):\n    pass\n"


class TensorFacts(BaseModel):
    name: str
    shape: tuple[int, ...]
    dtype: str

    def __str__(self) -> str:
        return f"{self.name} {self.dtype}{list(self.shape)}"


class LimitFacts(BaseModel):
    """The loosest over the outputs."""

    precision: str | None
    rms_error: float
    worst_error: float


class TrialFacts(BaseModel):
    inputs: str
    timed: bool
    limits: list[LimitFacts]


class ReferenceFacts(BaseModel):
    inputs: list[TensorFacts] = []
    scalars: dict[str, bool | int | float | str | None] = {}
    outputs: list[TensorFacts] = []
    operators: list[str] = []
    random: bool = Field(False, description="forward draws random numbers.")
    constant_inputs: bool = Field(False, description="get_inputs() gives the same values every time.")
    differs_in_eval: bool = Field(False, description="The output is another in eval mode than in train mode.")
    truth_dtype: str | None = None
    trials: list[TrialFacts] = []
    weak: bool = False
    memory_bytes: dict[str, int] = {}
