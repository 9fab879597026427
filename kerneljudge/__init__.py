"""kerneljudge's public Python interface."""

from kerneljudge.request import GradeRequest
from kerneljudge.result import Result, Verdict

__all__ = ["GradeRequest", "Result", "Verdict"]
