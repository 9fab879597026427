"""What a request is graded against."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Self

from common.text import python_file_bytes
from kerneljudge.problem_keys import problem_number
from kerneljudge.request import Dtype, GradeRequest, Mode, Size
from problems.matmul import MATMULS, Matmul, UnknownProblem, get_matmul


@dataclass(frozen=True)
class Workload:
    size: Size = "full"
    dtype: Dtype | None = None
    """None keeps the source's own types."""


@dataclass(frozen=True)
class Problem:
    key: str | None = field(compare=False, repr=False)
    source: str
    """A Python file in KernelBench's form: Model, get_inputs() and get_init_inputs()."""
    workloads: tuple[Workload]
    mode: Mode = "train"
    entry_point: str = "Model"
    matmul: Matmul | None = field(default=None, hash=False)
    """The oracle of a built-in problem. Any other runs its source."""

    @classmethod
    def of(
        cls,
        definition: Matmul | str,
        size: Size = "full",
        dtype: Dtype | None = None,
        *,
        key: str | None = None,
        mode: Mode = "train",
        entry_point: str | None = None,
    ) -> Self:
        """From a built-in problem or a reference's source."""
        if isinstance(definition, str):
            return cls(key, definition, (Workload(dtype=dtype),), mode, entry_point or "Model")
        return cls(key, definition.source(size), (Workload(size, dtype or "fp32"),), mode, matmul=definition)

    @property
    def workload(self) -> Workload:
        return self.workloads[0]

    @property
    def file_bytes(self) -> bytes:
        return python_file_bytes(self.source)

    @cached_property
    def digest(self) -> str:
        return sha256(repr(self).encode()).hexdigest()


def is_built_in(key: str | None) -> bool:
    return 1 <= (problem_number(key) or 0) <= len(MATMULS)


def problem_of(request: GradeRequest) -> Problem:
    """Raises UnknownProblem. Whoever knows an added problem puts its reference into the request first."""
    key, definition = request.problem_key, request.reference
    if definition is None and not problem_number(key):
        raise UnknownProblem(
            f"There is no problem {request.problem}. Add it with `kerneljudge problems add`."
        )
    return Problem.of(
        get_matmul(problem_number(key) or 0) if definition is None else definition,
        request.size,
        request.dtype,
        key=key,
        mode=request.mode,
        entry_point=request.entry_point,
    )
