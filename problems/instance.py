"""What a request is graded against: a built-in problem or a reference, at one size and dtype."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from common.text import python_file_bytes
from kerneljudge.problem_keys import problem_number
from kerneljudge.request import Dtype, GradeRequest, Size
from problems.matmul import MATMULS, Matmul, UnknownProblem, get_matmul


@dataclass(frozen=True)
class Reference:
    """A Python file in KernelBench's form: Model, get_inputs() and get_init_inputs()."""

    source: str

    @property
    def file_bytes(self) -> bytes:
        return python_file_bytes(self.source)


@dataclass(frozen=True)
class Instance:
    problem: Matmul | Reference
    size: Size = "full"
    dtype: Dtype = "fp32"

    @cached_property
    def digest(self) -> str:
        return sha256(repr(self).encode()).hexdigest()


def is_built_in(key: str | None) -> bool:
    return 1 <= (problem_number(key) or 0) <= len(MATMULS)


def instance_of(request: GradeRequest) -> Instance:
    """Raises UnknownProblem. Whoever knows an added problem puts its reference into the request first."""
    if request.reference is not None:
        return Instance(Reference(request.reference), dtype=request.dtype or "fp32")
    if not (number := problem_number(request.problem_key)):
        raise UnknownProblem(
            f"There is no problem {request.problem}. Add it with `kerneljudge problems add`."
        )
    return Instance(get_matmul(number), request.size, request.dtype or "fp32")
