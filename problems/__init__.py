"""The problems, and the prompts for them."""

from problems.instance import Instance, Reference, instance_of
from problems.matmul import MATMULS, Matmul, UnknownProblem, get_matmul
from problems.problem import Problem, is_built_in, problem_of

__all__ = [
    "MATMULS",
    "Instance",
    "Matmul",
    "Problem",
    "Reference",
    "UnknownProblem",
    "get_matmul",
    "instance_of",
    "is_built_in",
    "problem_of",
]
