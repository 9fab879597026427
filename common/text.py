"""Bytes to text, for files however they were saved."""

import io
import json
import math
import re
from pathlib import Path
from typing import BinaryIO, TextIO

from kerneljudge.request import MAX_CODE_BYTES, TOO_LONG, is_too_long, well_formed

BINARY = "This is binary data, or text in an encoding that is not read. Save it as UTF-8."
_CODING_LINE = re.compile(r"\A((?:[ \t\f]*(?:#.*)?\n)??[ \t\f]*#.*?coding[:=][ \t]*)[-\w.]+")
_BLOCK_BYTES = 4096
_MOST_SAMPLE_BYTES = 1 << 20
_LAST_CHARACTER = re.compile(rb"[\xc0-\xff][\x80-\xbf]{0,3}\Z")
_MOST_FILE_BYTES = 4 * MAX_CODE_BYTES + 4
"""UTF-32 with its mark is the longest way to save a submission."""


class NotText(ValueError):
    """The bytes cannot be taken as text. The message says why."""


def _encoding(start: bytes, sample: bytes) -> str:
    from charset_normalizer import from_bytes  # Slow to import, and most processes read no files.

    # The library's scores are made for prose, and take some code in UTF-8 for Windows-1252 or UTF-16. So it
    # is offered one form of Unicode, and one character to score, which leaves it the first that fits.
    offered = [json.detect_encoding(start).removesuffix("-sig"), "cp1252"]
    match = from_bytes(
        sample, cp_isolation=offered, steps=1, chunk_size=1, threshold=math.inf, preemptive_behaviour=False
    ).best()
    if match is None:
        raise NotText(BINARY)
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def decode_text(data: bytes) -> str:
    text = data.decode(_encoding(data, data))
    if "\0" in text:
        raise NotText(BINARY)
    return normalise(text)


def read_script(path: Path) -> str:
    """Raises NotText for a file that is binary or past the limit."""
    with path.open("rb") as file:
        data = file.read(_MOST_FILE_BYTES + 1)
    if len(data) > _MOST_FILE_BYTES or is_too_long(text := decode_text(data)):
        raise NotText(TOO_LONG)
    return text


def open_text(stream: BinaryIO) -> TextIO:
    """A seekable stream of any size as text with LF line ends. Its first block past ASCII stands for it."""
    first = block = stream.read(_BLOCK_BYTES)
    while block and block.isascii():
        block = stream.read(_BLOCK_BYTES)
    sample = block or first
    while not sample[-2:].isascii() and (more := stream.read(_BLOCK_BYTES)):  # Not inside a character.
        sample += more
        if len(sample) > _MOST_SAMPLE_BYTES:
            sample = _LAST_CHARACTER.sub(b"", sample)
            break
    stream.seek(0)
    return io.TextIOWrapper(stream, _encoding(first, sample), errors="replace")


def python_file_bytes(source: str) -> bytes:
    """In UTF-8. A line that declares the encoding that the text once had would make Python misread it."""
    return _CODING_LINE.sub(r"\1utf-8", source, count=1).encode(errors="replace")


def normalise(text: str) -> str:
    """Well-formed, with LF line ends and no byte-order mark."""
    return well_formed(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
