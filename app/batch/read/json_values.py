"""The top-level values of JSON Lines or of a JSON document, each within a limit on size."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from app.batch.read.items import BadRow
from app.batch.read.lines import lines_of
from kerneljudge.json_size import count_values

MAX_CHARACTERS = 128 << 20
MAX_VALUES = 4_000_000
"""Both leave room for an object that wraps many rows, which is read whole."""

_CHUNK = 1 << 18
_LARGEST_CHUNK = 8 << 20
_LOOKAHEAD = 4096
"""An error this close to the end of what has been read may go away with more."""
_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"(?:[\s,\[\]\ufeff\x1a]+|(?://|```)[^\n\[\]]*\n|```\Z)*")
_DOCUMENT = re.compile(r"\s*(?:(?://|```).*\n\s*)*(?:\[|\{[ \t]*\n|\{[^\n]*[\[{,][ \t]*\n\s*[\"\]])")
_INDENT = re.compile(r"\n[ \t]{0,100}\Z")
_FIRST_KEY = re.compile(r'\{\s{0,100}"[^"\\\n]{1,100}" ?:')


def json_values(text: TextIO) -> Iterator[tuple[int, object]]:
    """Each one's line, and the value or a BadRow. A top-level list comes as its elements."""
    is_document = _DOCUMENT.match(text.read(_CHUNK)) is not None
    text.seek(0)
    return _Document(text).values() if is_document else _line_values(text)


def _line_values(text: TextIO) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(lines_of(text, MAX_CHARACTERS), 1):
        try:
            _check_size(line)
            line = line.strip().strip("\ufeff\x1a").removesuffix(",")
            if line and not line.startswith(("#", "//", "```")):
                yield number, _DECODER.decode(line)
        except BadRow as fault:
            yield number, BadRow(str(fault))  # Without the traceback, which holds the line.
        except (ValueError, RecursionError) as error:
            yield number, BadRow(f"not JSON: {_reason(error)}")


def _check_size(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        limit = f"{MAX_CHARACTERS >> 20} MiB"
    elif len(text) > MAX_VALUES and count_values(text) > MAX_VALUES:
        limit = f"{MAX_VALUES:,} JSON values"
    else:
        return
    raise BadRow(f"it is over the limit of {limit} (if it wraps many rows, save those as a plain list)")


class _Document:
    def __init__(self, text: TextIO) -> None:
        self._text = text
        self._buffer, self._position, self._line = "", 0, 1
        self._gap = ""
        """The end of what stood between the last value and this one."""

    def values(self) -> Iterator[tuple[int, object]]:
        open_lists, opening = 0, None
        while True:
            gap = _BETWEEN_VALUES.match(self._buffer, self._position)
            assert gap is not None
            open_lists += gap[0].count("[") - gap[0].count("]")
            self._gap = (self._gap + gap[0])[-_LOOKAHEAD:]
            self._advance(gap.end())
            if len(self._buffer) - self._position < _LOOKAHEAD and self._read_more():
                continue
            if self._position == len(self._buffer):
                if open_lists > 0:
                    yield self._line, BadRow("the file ends before its list does, so rows may be missing")
                return
            line, opening = self._line, self._opening() or opening
            try:
                yield line, self._value()
            except BadRow as error:
                fault = str(error)
            else:
                self._gap = ""
                continue
            if not (opening and self._skip_to(opening)):
                yield line, BadRow(f"{fault}; no row was found after it")
                return
            yield line, BadRow(f"{fault}; reading goes on at line {self._line}")

    def _value(self) -> object:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._position)
            except (ValueError, RecursionError) as error:
                place = getattr(error, "pos", self._position)
                cut = len(self._buffer) - place < _LOOKAHEAD or str(error).startswith("Unterminated")
                line, reason = self._line + self._buffer.count("\n", self._position, place), _reason(error)
            else:
                self._advance(end)
                return value
            if cut:
                _check_size(self._buffer[self._position :])
            if not (cut and self._read_more()):
                raise BadRow(f"not JSON at line {line}: {reason}")

    def _opening(self) -> str | None:
        """How the row that begins here does: with its indentation, or in mid-line with its first key."""
        if self._buffer.startswith("{", self._position) and (indent := _INDENT.search(self._gap)):
            return indent[0] + "{"
        key = _FIRST_KEY.match(self._buffer, self._position)
        return key and key[0]

    def _skip_to(self, opening: str) -> bool:
        """To the next row. Inside a string, its line break or its quotes would be escaped."""
        # After a colon it would be a field's value.
        start = re.compile(("" if opening[0] == "\n" else r",\s{0,100}") + f"({re.escape(opening)})")
        while not (found := start.search(self._buffer, self._position)):
            self._advance(max(self._position, len(self._buffer) - _LOOKAHEAD))
            if not self._read_more():
                return False
        self._gap = opening[: opening.index("{")]
        self._advance(found.start(1) + len(self._gap))
        return True

    def _advance(self, position: int) -> None:
        self._line += self._buffer.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        # Doubling spares a long value most of its tries.
        more = self._text.read(min(max(_CHUNK, len(self._buffer) - self._position), _LARGEST_CHUNK))
        if more:
            self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else "a number is too long"
