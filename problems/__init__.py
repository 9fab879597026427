"""The problems: level 1, numbers 1 to 18 of KernelBench (MIT). Each file in catalog/ defines one."""

import importlib
import pkgutil
from functools import cache

from problems import catalog
from problems.problem import Operand, Problem

__all__ = ["Operand", "Problem", "UnknownProblem", "all_problems", "get_problem"]


class UnknownProblem(ValueError):
    """No problem has that number."""


@cache
def all_problems() -> tuple[Problem, ...]:
    modules = pkgutil.iter_modules(catalog.__path__, f"{catalog.__name__}.")
    found = [importlib.import_module(module.name).PROBLEM for module in modules]
    return tuple(sorted(found, key=lambda problem: problem.number))


def get_problem(number: int) -> Problem:
    known = all_problems()
    for problem in known:
        if problem.number == number:
            return problem
    raise UnknownProblem(
        f"There is no problem {number}: they run from {known[0].number} to {known[-1].number}."
    )
