"""The lines of a table, none of which is read whole before its length is known."""

from collections.abc import Iterator
from typing import TextIO

_PIECE = 1 << 20


def lines_of(text: TextIO, limit: int) -> Iterator[str]:
    """A line past `limit` comes as its first `limit + 1` characters."""
    while line := text.readline(limit + 1):
        yield line
        while line and not line.endswith("\n"):
            line = text.readline(_PIECE)
