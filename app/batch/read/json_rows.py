"""Rows of JSON Lines or of a JSON document, read as a stream."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from app.batch.read.fields import BadRow, Fields

Rows = Iterator[tuple[str, object]]
"""Each row's place in its file, and the row or a BadRow."""

REST_UNREAD = "the rest of the file was not read"

_CHUNK = 1 << 18
_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"(?:[\s,\[\]\ufeff\x1a]+|(?://|```)[^\n\[\]]*\n)*")
_DOCUMENT = re.compile(r"\s*(?:(?://|```).*\n\s*)*(?:\[|\{[ \t]*\n|\{[^\n]*[\[{,][ \t]*\n\s*[\"\]])")


def json_rows(text: TextIO, fields: Fields) -> Rows:
    is_document = _DOCUMENT.match(text.read(_CHUNK)) is not None
    text.seek(0)
    for line, value in _document_values(text) if is_document else _line_values(text):
        rows = _inner_rows(value, fields)
        if rows is None:
            yield str(line), value
        else:
            yield from ((f"{line}[{place}]", row) for place, row in enumerate(rows))


def _line_values(text: TextIO) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(text, 1):
        line = line.strip().strip("\ufeff\x1a").removesuffix(",")
        if not line or line.startswith(("#", "//", "```")):
            continue
        try:
            yield number, _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            yield number, BadRow(f"not JSON: {_reason(error)}")


def _document_values(text: TextIO) -> Iterator[tuple[int, object]]:
    """The elements of top-level arrays, or top-level values that follow each other."""
    buffer, position, line, open_arrays = "", 0, 1, 0
    while True:
        gap = _BETWEEN_VALUES.match(buffer, position)
        assert gap is not None
        open_arrays += gap[0].count("[") - gap[0].count("]")
        line, position = line + gap[0].count("\n"), gap.end()
        try:
            value, end = _DECODER.raw_decode(buffer, position)
        except (ValueError, RecursionError) as error:
            # Doubling keeps the work linear when one value is far longer than a chunk.
            if more := text.read(max(_CHUNK, len(buffer) - position)):
                buffer, position = buffer[position:] + more, 0
                continue
            if position < len(buffer):
                fault = line + buffer.count("\n", position, getattr(error, "pos", position))
                yield line, BadRow(f"not JSON at line {fault}: {_reason(error)}; {REST_UNREAD}")
            elif open_arrays > 0:
                yield line, BadRow("the file ends before its list does, so rows may be missing")
            return
        yield line, value
        line, position = line + buffer.count("\n", position, end), end


def _inner_rows(value: object, fields: Fields) -> list[object] | None:
    """The rows inside {"results": [...]}, or inside an object keyed by problem."""
    if not isinstance(value, dict) or not value or fields.roles(value) & {"code", "path", "problem"}:
        return None
    if all(key.isdecimal() for key in value):
        return [
            {"problem_id": key, **(row if isinstance(row, dict) else {"code": row})}
            for key, rows in value.items()
            for row in (rows if isinstance(rows, list) else [rows])
        ]
    for inner in value.values():
        if isinstance(inner, list) and inner and isinstance(inner[0], dict) and fields.holds_code(inner[0]):
            level = {name: item for name, item in value.items() if fields.roles([name]) == {"level"}}
            return [{**level, **row} if isinstance(row, dict) else row for row in inner]
    return None


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else "a number is too long"
