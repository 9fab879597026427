"""The problems, and the prompts for them."""

from problems.matmul import MATMULS, Matmul, UnknownProblem, get_matmul
from problems.problem import Problem, is_built_in, problem_of

__all__ = [
    "MATMULS",
    "Matmul",
    "Problem",
    "UnknownProblem",
    "get_matmul",
    "is_built_in",
    "problem_of",
]
