"""The problems, and the prompts for them."""

from problems.instance import Instance, Reference, instance_of, is_built_in
from problems.matmul import MATMULS, Matmul, UnknownProblem, get_matmul

__all__ = [
    "MATMULS",
    "Instance",
    "Matmul",
    "Reference",
    "UnknownProblem",
    "get_matmul",
    "instance_of",
    "is_built_in",
]
