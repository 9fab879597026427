"""The problems, and the prompts for them."""

from problems.matmul import MATMULS, Matmul, UnknownProblem, get_matmul

__all__ = ["MATMULS", "Matmul", "UnknownProblem", "get_matmul"]
