"""Rows of JSON Lines or of a JSON document, read as a stream."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from app.batch.read.fields import Fields
from app.batch.read.items import BadRow
from app.batch.read.names import labelled_in, plain

Rows = Iterator[tuple[str, object]]
"""Each row's place in its file, and the row or a BadRow."""

REST_UNREAD = "the rest of the file was not read"

_TWO_NUMBERS = (
    "keys that are numbers within numbers could be levels and problems, or problems and samples; "
    "write a level's key as level2, and samples as a list"
)
_DEEPEST = 5
_CHUNK = 1 << 18
_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"(?:[\s,\[\]\ufeff\x1a]+|(?://|```)[^\n\[\]]*\n|```\Z)*")
_DOCUMENT = re.compile(r"\s*(?:(?://|```).*\n\s*)*(?:\[|\{[ \t]*\n|\{[^\n]*[\[{,][ \t]*\n\s*[\"\]])")


def json_rows(text: TextIO, fields: Fields) -> Rows:
    is_document = _DOCUMENT.match(text.read(_CHUNK)) is not None
    text.seek(0)
    for line, value in _document_values(text) if is_document else _line_values(text):
        rows = [] if _is_row(value, fields) else list(_inner_rows(value, fields, {}, "", _DEEPEST))
        if not rows:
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


def _is_row(value: object, fields: Fields) -> bool:
    if not isinstance(value, dict):
        return True
    return "custom_id" in value or bool(fields.roles(value) & {"code", "path", "problem"})


def _inner_rows(
    value: object, fields: Fields, outer: dict[str, object], holder: str, depth: int
) -> Iterator[object]:
    """The rows inside {"results": [...]}, or inside objects keyed by level or problem, with those keys."""
    keyed = "problem_id" in outer
    if isinstance(value, list):
        if keyed or (value and isinstance(value[0], dict) and fields.holds_code(value[0])):
            yield from (_with(outer, row) for row in value)
    elif not isinstance(value, dict) or _is_row(value, fields):
        if keyed or (depth < _DEEPEST - 1 and isinstance(value, dict) and fields.holds_code(value)):
            yield _with(outer, value)
    elif keyed:
        two_numbers = value and all(key.isdecimal() for key in value)
        yield BadRow(_TWO_NUMBERS) if two_numbers else _with(outer, value)
    elif depth:
        outer = outer | {name: item for name, item in value.items() if fields.roles([name]) == {"level"}}
        for key, inner in value.items():
            said, ids = dict(outer), labelled_in(key)
            if key.isdecimal():
                said["level" if plain(holder) in ("levels", "bylevel") else "problem_id"] = key
            elif ids.problem is not None or (ids.level is not None and "/" in key):
                said["problem_id"] = key
            elif ids.level is not None:
                said["level"] = ids.level
            yield from _inner_rows(inner, fields, said, key, depth - 1)


def _with(outer: dict[str, object], row: object) -> object:
    if isinstance(row, dict):
        return outer | row
    return outer | {"code": row} if "problem_id" in outer else row


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else "a number is too long"
