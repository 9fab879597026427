from typing import TypeAlias

from problems.problem import Problem, is_built_in
from problems.problem import problem_of as instance_of

Instance: TypeAlias = Problem
Reference: TypeAlias = str
__all__ = ["Instance", "Reference", "instance_of", "is_built_in"]
