"""Rows of a CSV file, read as a stream, whatever its separator and whatever stands above its header."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

from app.batch.read.fields import Fields
from app.batch.read.items import BadRow
from app.batch.read.json_rows import Rows
from app.batch.read.lines import lines_of
from app.batch.read.names import plain

MAX_ROW_CHARACTERS = 8 << 20
LONGEST_HEADER = 1 << 16
_READS_AGAIN = 3
_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 30


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]


def find_header(lines: Iterable[str], fields: Fields) -> Header | None:
    """The first line that names a column for the code. One that names other columns too beats a title."""
    headers = []
    for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER), 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if fields.holds_code(names := [cell.strip() for cell in cells]):
                headers.append(Header(number, separator, names))
    return max(headers, key=lambda header: (len(fields.roles(header.names)), -header.line), default=None)


def csv_rows(text: TextIO, header: Header, fields: Fields) -> Rows:
    csv.field_size_limit(2**31 - 1)
    names, records = header.names, _Records(text, header)
    columns = max(place for place, name in enumerate(names, 1) if name)

    def fits(cells: list[str]) -> bool:
        return len(cells) >= columns and not any(cell.strip() for cell in cells[len(names) :])

    def is_surely_a_row(cells: list[str]) -> bool:
        """A line of code can have as many commas as a row, but not a whole quoted script as well."""
        has_script = any("\n" in cell and "ModelNew" in cell for cell in cells)
        return fits(cells) and (has_script or "code" not in fields.roles(names))

    broken: tuple[int, str] | None = None
    for line, cells in records:
        if broken:
            if isinstance(cells, str) or not is_surely_a_row(cells):
                records.retry_from_second_line()
                continue
            yield str(broken[0]), BadRow(f"{broken[1]}; reading goes on at line {line}")
            broken = None
        if isinstance(cells, str):
            broken = line, cells
            records.retry_from_second_line()
        elif any(cell.strip(" \t\x1a`") for cell in cells) and not _repeats(cells, names):
            misfit = f"the header has {columns} cells, and this row {len(cells)}"
            yield str(line), dict(zip(names, cells, strict=False)) if fits(cells) else BadRow(misfit)
    if broken:
        yield str(broken[0]), BadRow(f"{broken[1]}; no row was found after it")


class _Records:
    """Each record's first line, and its cells or what is wrong with it."""

    def __init__(self, text: TextIO, header: Header) -> None:
        self._lines = islice(lines_of(text, MAX_ROW_CHARACTERS), header.line, None)
        self._separator, self._line = header.separator, header.line + 1
        self._record: list[str] = []
        self._again: list[str] = []
        """Lines to read again, the next one last."""
        self._spare = 0
        """Characters that may still be read again, so that no file takes quadratic time."""

    def __iter__(self) -> Iterator[tuple[int, list[str] | str]]:
        while True:
            line, self._record = self._line, []
            reader = csv.reader(self._take(), delimiter=self._separator, strict=True, skipinitialspace=True)
            cells: list[str] | str | None
            try:
                cells = next(reader, None)
            except csv.Error as error:
                cells = f"a quote is unclosed or stray ({error})"
            except BadRow as error:
                cells = str(error)
            if cells is None:
                return
            yield line, cells

    def retry_from_second_line(self) -> None:
        """A broken quote swallows the start of the next row."""
        rest = self._record[:0:-1]
        if (size := sum(map(len, rest))) <= self._spare:
            self._spare -= size
            self._line -= len(rest)
            self._again += rest

    def _take(self) -> Iterator[str]:
        size = 0
        while line := self._again.pop() if self._again else self._new_line():
            self._record.append(line)
            self._line += 1
            if (size := size + len(line)) > MAX_ROW_CHARACTERS:
                raise BadRow(
                    f"it is over the limit of {MAX_ROW_CHARACTERS >> 20} MiB, or a quote is unclosed"
                )
            yield line

    def _new_line(self) -> str:
        line = next(self._lines, "")
        self._spare += _READS_AGAIN * len(line)
        return line


def _repeats(cells: list[str], names: list[str]) -> bool:
    """Files that were joined repeat their header."""
    return len(cells) == len(names) and all(
        len(cell) < 200 and plain(cell) == plain(name) for cell, name in zip(cells, names, strict=True)
    )
