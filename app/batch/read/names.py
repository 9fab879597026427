"""The level, problem and sample that a file's name gives."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from problems import MATMULS

KERNELBENCH_KERNEL = re.compile(r"level_(\d+)_problem_\d+_sample_\d+_kernel\.py$")


@dataclass(frozen=True)
class Identifiers:
    level: int | None = None
    problem: int | None = None
    sample: int | None = None


def identifiers_in(path: Path) -> Identifiers:
    """From names like problem2_tiled.txt or KernelBench's; else from the folder's, as in problem_2/a.py."""

    def number(word: str) -> int | None:
        pattern = rf"(?<![a-z]){word}(?:[-_ ]?id)?[-_ ]?(\d{{1,9}})(?!\d)"
        found = (re.search(pattern, name, re.IGNORECASE) for name in (path.name, path.parent.name))
        return next((int(match[1]) for match in found if match), None)

    problem = number("problem")
    if problem is None:
        problem = _kernelbench_names().get(path.stem.lower())
    return Identifiers(number("level"), problem, number("sample"))


@cache
def _kernelbench_names() -> dict[str, int]:
    return {Path(problem.kernelbench_file).stem.lower(): problem.number for problem in MATMULS}
