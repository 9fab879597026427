"""Finds the references in a file, a folder, a KernelBench checkout or its table, and never runs them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from app.batch.read.catalog import read_reference
from app.batch.read.items import BadRow, Skipped, Unreadable
from app.batch.read.names import plain, whole_number
from app.batch.read.tables import FORMATS, READ_ERRORS, suffix_of, table_rows
from app.batch.selection import natural_order, suite_of
from app.errors import describe
from common.text import normalise
from kerneljudge.problem_keys import NUMBERED_STEM, key_of_file
from kerneljudge.request import MAX_REFERENCE_BYTES, REFERENCE_TOO_LONG, is_too_long

_COLUMNS = ("code", "level", "problem_id")
_LONGEST_NAME = 100


@dataclass(frozen=True)
class ReferenceFile:
    key: str
    file_name: str
    source: str
    place: str
    """The file or the row that it came from."""

    @property
    def title(self) -> str:
        stem = re.sub(r"(?i)\.py$", "", self.file_name)
        numbered = NUMBERED_STEM.fullmatch(stem)
        return " ".join(((numbered and numbered[2]) or stem).replace("_", " ").split())


Found = ReferenceFile | Skipped | Unreadable


def references_in(path: Path) -> Iterator[Found]:
    if path.is_dir():
        found = _in_folder(path)
    else:
        found = _in_table(path) if suffix_of(path) in FORMATS else iter([_in_file(path, named=True)])
    try:
        for each in found:
            downloads = isinstance(each, ReferenceFile) and suite_of(each.key) == "level4"
            yield Skipped("level 4 downloads models, and a sandbox has no network") if downloads else each
    except OSError as error:
        yield Unreadable(str(path), describe(error))


def _in_folder(folder: Path) -> Iterator[Found]:
    """A checkout's levels if there are any, else the Python files, else the tables."""
    inside = [path for path in folder.iterdir() if not path.name.startswith((".", "__"))]
    levels = [*folder.glob("KernelBench/level[0-9]*/[!.]*.py"), *folder.glob("level[0-9]*/[!.]*.py")]
    if scripts := levels or [path for path in inside if path.suffix.lower() == ".py"]:
        yield from (_in_file(path, named=False) for path in sorted(scripts, key=natural_order))
    elif tables := [path for path in inside if suffix_of(path) in FORMATS]:
        for table in sorted(tables, key=natural_order):
            yield from _in_table(table)
    else:
        yield Unreadable(str(folder), "it holds no .py file, no table and no folder such as level2")


def _in_file(path: Path, *, named: bool) -> Found:
    try:
        source = read_reference(path)
    except BadRow as error:
        return Unreadable(
            str(path), str(error).removeprefix(f"{path}: ").replace(f"the reference {path}", "it")
        )
    if lack := _lacks(source):
        return Unreadable(str(path), f"it has no {lack}") if named else Skipped(f"there is no {lack}")
    return ReferenceFile(key_of_file(path), _one_line(path.name), source, str(path))


def _in_table(path: Path) -> Iterator[Found]:
    try:
        for place, row in table_rows(path):
            try:
                yield _in_row(row, f"{path}:{place}")
            except (BadRow, ValueError) as error:
                yield Unreadable(f"{path}:{place}", describe(error))
    except READ_ERRORS as error:
        yield Unreadable(str(path), describe(error))


def _in_row(row: object, place: str) -> ReferenceFile:
    if not isinstance(row, dict):
        raise row if isinstance(row, BadRow) else BadRow("the row is not an object")
    cells = {plain(name): cell for name, cell in row.items() if cell not in (None, "")}
    if missing := [name for name in _COLUMNS if plain(name) not in cells]:
        raise BadRow(f"the row has no {' and no '.join(missing)}")
    code, level, number = (cells[plain(name)] for name in _COLUMNS)
    source = normalise(code) if isinstance(code, str) else ""
    if is_too_long(source, MAX_REFERENCE_BYTES):
        raise BadRow(REFERENCE_TOO_LONG)
    if lack := _lacks(source):
        raise BadRow(f"its code has no {lack}")
    number = whole_number("problem_id", number)
    name = _one_line(str(cells.get("name", number))).removesuffix(".py")
    return ReferenceFile(f"level{whole_number('level', level)}/{number}", f"{name}.py", source, place)


def _lacks(source: str) -> str | None:
    """By words alone. Whether they are defined is for the sandbox to find."""
    return next((name for name in ("Model", "get_inputs") if not re.search(rf"\b{name}\b", source)), None)


def _one_line(name: str) -> str:
    return "".join(each if each.isprintable() else " " for each in name.strip()[: 2 * _LONGEST_NAME])
