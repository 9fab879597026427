"""The generations in a set of files, as a stream."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from app.batch.read.csv_rows import csv_rows, find_header
from app.batch.read.discovery import READ_ERRORS, InputFile, open_table
from app.batch.read.fields import BadRow, Fields, Row
from app.batch.read.items import Generation, InputItem, Skipped, Unreadable
from app.batch.read.json_rows import Rows, json_rows
from app.batch.read.names import Identifiers, identifiers_in
from app.errors import UsageError, describe
from kerneljudge.request import TOO_LONG, is_too_long
from kerneljudge.text import NotText, normalise, read_script
from problems import MATMULS

_ROWS_CHECKED_FIRST = 100


class Inputs:
    """`problem` is the user's choice: the problem of whatever names none, and a filter on the rest.

    For a script that is named on the command line it overrides the name.
    """

    def __init__(self, files: Sequence[InputFile], fields: Fields, problem: int | None) -> None:
        self._files, self._fields, self._problem = files, fields, problem
        self._known = {known.number for known in MATMULS}

    def __iter__(self) -> Iterator[InputItem]:
        for file in self._files:
            yield from self._table(file) if file.kind != "script" else [self._script(file)]

    def check(self) -> None:
        """Raises UsageError for a mistake that concerns a whole file, before anything is graded."""
        for file in self._files:
            if file.kind != "script":
                first = list(islice(self._table(file), _ROWS_CHECKED_FIRST))
                faults = [item for item in first if isinstance(item, Unreadable)]
                if not first:
                    raise UsageError(f"{file.source} has no rows.")
                if len(faults) == len(first):
                    raise UsageError(f"{faults[0].source}: {faults[0].reason}.")
        scripts = [file for file in self._files if file.kind == "script"]
        unnamed = [file for file in scripts if self._ids(file).problem is None]
        stuck = [file for file in unnamed if file.named or len(unnamed) == len(self._files)]
        if stuck and self._problem is None:
            raise UsageError(
                f"Which problem does {stuck[0].source} solve? Give --problem N, or put the number in its "
                "name, as in problem2_tiled.py. `kerneljudge problems` lists them."
            )

    def count(self) -> Iterator[bool]:
        """For each item, whether it is a generation; quicker than reading them."""
        for file in self._files:
            if file.kind == "script":
                yield isinstance(self._choose(self._ids(file)), int)
            else:
                yield from (isinstance(item, Generation) for item in self._table(file))

    def _ids(self, file: InputFile) -> Identifiers:
        ids = identifiers_in(Path(file.source).absolute())
        return Identifiers(None, self._problem, ids.sample) if file.named and self._problem else ids

    def _choose(self, ids: Identifiers) -> int | Skipped:
        problem = self._problem if ids.problem is None else ids.problem
        if ids.level not in (None, 1):
            return Skipped("of another level")
        if problem is None:
            return Skipped("with no problem number in the name")
        if problem not in self._known or self._problem not in (None, problem):
            return Skipped("for other problems")
        return problem

    def _script(self, file: InputFile) -> InputItem:
        ids = self._ids(file)
        problem = self._choose(ids)
        if isinstance(problem, Skipped):
            return problem
        return _from_file(file.source, problem, ids.sample, file.path)

    def _table(self, file: InputFile) -> Iterator[InputItem]:
        whole = identifiers_in(Path(Path(file.source).name))
        try:
            for place, values in self._rows(file):
                source = f"{file.source}:{place}"
                try:
                    if isinstance(values, BadRow):
                        raise values
                    yield self._row(source, self._fields.read(values), whole, file.path.parent)
                except BadRow as error:
                    yield Unreadable(source, str(error))
        except (*READ_ERRORS, NotText, BadRow) as error:
            yield Unreadable(file.source, describe(error))

    def _rows(self, file: InputFile) -> Rows:
        with open_table(file.path) as text:
            if file.kind == "json":
                yield from json_rows(text, self._fields)
                return
            header = find_header(iter(text.readline, ""), self._fields)
            text.seek(0)
            if header:
                yield from csv_rows(text, header)
            elif first := next(filter(None, map(str.strip, text)), None):
                raise BadRow(f"no header: {self._fields.no_code(first.split(','))}")

    def _row(self, source: str, row: Row, whole: Identifiers, folder: Path) -> InputItem:
        named = identifiers_in(Path(row.path.replace("\\", "/"))) if row.path else Identifiers()
        ids = Identifiers(
            _first(row.ids.level, named.level, whole.level),
            _first(row.ids.problem, named.problem, self._problem, whole.problem),
            _first(row.ids.sample, named.sample),
        )
        if ids.problem is None:
            raise BadRow("no problem number; give --problem N, or name the field with --field problem=NAME")
        problem = self._choose(ids)
        if isinstance(problem, Skipped):
            return problem
        if row.code is None:
            assert row.path is not None
            return _from_file(source, problem, ids.sample, _locate(row.path, folder))
        if is_too_long(code := normalise(row.code)):
            return Generation(source, problem, ids.sample, "", refusal=TOO_LONG)
        return Generation(source, problem, ids.sample, code)


def _first(*numbers: int | None) -> int | None:
    return next((number for number in numbers if number is not None), None)


def _locate(path: str, folder: Path) -> Path:
    """Beside the table, else in the working folder."""
    for candidate in (folder / path, Path(path), folder / path.replace("\\", "/")):
        try:
            if candidate.is_file():
                return candidate
        except OSError as error:
            raise BadRow(f"{path[:200]}: {describe(error)}") from None
    raise BadRow(f"there is no file {path[:200]}")


def _from_file(source: str, problem: int, sample: int | None, path: Path) -> InputItem:
    try:
        return Generation(source, problem, sample, read_script(path))
    except NotText as error:
        return Generation(source, problem, sample, "", refusal=str(error))
    except OSError as error:
        return Unreadable(source, describe(error))
