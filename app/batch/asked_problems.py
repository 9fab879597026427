"""The problems that a user asks prompts or answers for."""

from collections.abc import Callable, Mapping
from pathlib import Path

from app.batch.read.catalog import Catalog, read_reference
from app.batch.read.items import BadRow
from app.batch.selection import natural_order, parse_selection, suite_of
from app.batch.session import HOW_TO_ADD
from app.errors import UsageError, not_added
from common.extract.prompts import Prompt
from kerneljudge.problem_keys import key_of_file
from problems.named import BUILT_IN, NamedProblem

Added = Callable[[], Mapping[str, NamedProblem]]


def listed_problems(text: str, added: Added) -> list[NamedProblem]:
    """`text` is written as for --problems. `added` is not called if all are built in."""
    selection = parse_selection(text)
    only_built_in = not (selection.everything or selection.suites) and selection.keys <= BUILT_IN.keys()
    known = BUILT_IN if only_built_in else {**added(), **BUILT_IN}
    if unknown := selection.keys - known.keys():
        raise UsageError(not_added(min(unknown, key=natural_order)))
    if empty := selection.suites - set(map(suite_of, known)):
        raise UsageError(f"There is no problem in {min(empty)}. {HOW_TO_ADD}")
    return [known[key] for key in sorted(known, key=natural_order) if key in selection]


def problem_in(file: Path, entry_point: str | None) -> NamedProblem:
    try:
        problem = Catalog().carried(read_reference(file), key_of_file(file), file.name)
    except BadRow as error:
        raise UsageError(f"{str(error)[0].upper()}{str(error)[1:]}.") from None
    if (name := entry_point or "Model") not in Prompt(problem.source).names:
        raise UsageError(f"{file} does not define {name}.")
    return problem
