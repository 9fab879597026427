"""Rows of a CSV file, read as a stream, whatever its separator and whatever stands above its header."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

from app.batch.read.fields import Fields
from app.batch.read.items import BadRow
from app.batch.read.json_rows import REST_UNREAD, Rows
from app.batch.read.names import plain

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


def csv_rows(text: TextIO, header: Header) -> Rows:
    """Ends at a broken quote, after which a line of code cannot be told from a row."""
    csv.field_size_limit(2**31 - 1)
    names, line = header.names, header.line + 1
    lines = islice(text, header.line, None)
    reader = csv.reader(lines, delimiter=header.separator, strict=True, skipinitialspace=True)
    columns = max(place for place, name in enumerate(names, 1) if name)
    try:
        for cells in reader:
            place, line = str(line), header.line + reader.line_num + 1
            if not any(cell.strip(" \t\x1a`") for cell in cells) or _repeats(cells, names):
                continue
            if len(cells) < columns or any(cell.strip() for cell in cells[len(names) :]):
                yield place, BadRow(f"the header has {columns} cells, and this row {len(cells)}")
            else:
                yield place, dict(zip(names, cells, strict=False))
    except csv.Error as error:
        yield str(line), BadRow(f"a quote is unclosed or stray ({error}); {REST_UNREAD}")


def _repeats(cells: list[str], names: list[str]) -> bool:
    """Files that were joined repeat their header."""
    return len(cells) == len(names) and all(
        len(cell) < 200 and plain(cell) == plain(name) for cell, name in zip(cells, names, strict=True)
    )
