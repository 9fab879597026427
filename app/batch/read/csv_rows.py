"""Rows of a CSV file, read as a stream, whatever its separator and whatever stands above its header."""

import csv
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

from app.batch.read.fields import BadRow, Fields, plain
from app.batch.read.json_rows import Rows

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 30
_LONGEST_HEADER = 1 << 16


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
            cells = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True), [])
            if fields.holds_code(names := [cell.strip() for cell in cells]):
                headers.append(Header(number, separator, names))
    return max(headers, key=lambda header: (len(fields.roles(header.names)), -header.line), default=None)


class _Lines:
    """Numbered lines that can be read once more after a broken row swallowed them."""

    def __init__(self, text: TextIO) -> None:
        self._text, self._again = text, deque[str]()
        self._furthest = self.number = 0
        self.record: list[str] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        self.record.append(self._again.popleft() if self._again else next(self._text))
        self.number += 1
        return self.record[-1]

    def rewind(self) -> None:
        """Back to the record's second line. No line is read thrice, so the time stays linear."""
        if self.number - len(self.record) >= self._furthest:
            self._furthest = self.number
            self._again.extend(self.record[1:])
            self.number -= len(self.record) - 1


def csv_rows(text: TextIO, header: Header) -> Rows:
    csv.field_size_limit(2**31 - 1)
    lines, names, recovering = _Lines(text), header.names, False
    deque(islice(lines, header.line), maxlen=0)
    reader = csv.reader(lines, delimiter=header.separator, strict=True, skipinitialspace=True)
    columns = max(place for place, name in enumerate(names, 1) if name)
    while True:
        place, lines.record = str(lines.number + 1), []
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            lines.rewind()
            if not recovering:
                yield place, BadRow(f"a quote is unclosed or stray ({error})")
            recovering = True
            continue
        if not any(cell.strip(" \t\x1a`") for cell in cells) or _repeats(cells, names):
            continue
        if len(cells) < columns or any(cell.strip() for cell in cells[len(names) :]):
            if not recovering:
                yield place, BadRow(f"the header has {columns} cells, and this row {len(cells)}")
        # The lines of a broken row's code are no rows, though some have the right number of commas.
        elif not recovering or len(lines.record) > 1 or any(cell.strip().isdecimal() for cell in cells):
            recovering = False
            yield place, dict(zip(names, cells, strict=False))


def _repeats(cells: list[str], names: list[str]) -> bool:
    """Files that were joined repeat their header."""
    return len(cells) == len(names) and all(
        len(cell) < 200 and plain(cell) == plain(name) for cell, name in zip(cells, names, strict=True)
    )
