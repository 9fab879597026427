"""Bytes to text, for files however they were saved."""

import io
import math
from pathlib import Path
from typing import BinaryIO, TextIO

from kerneljudge.request import MAX_CODE_BYTES, TOO_LONG, is_too_long, well_formed

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_BLOCK_BYTES = 4096
_MOST_FILE_BYTES = 4 * MAX_CODE_BYTES + 4
"""UTF-32 with its mark is the longest way to save a submission."""


class NotText(ValueError):
    """The bytes cannot be taken as text. The message says why."""


def _encoding(data: bytes) -> str:
    from charset_normalizer import from_bytes  # Slow to import, and most processes read no files.

    # One character is too little to score, so the first encoding that fits is taken. The library's
    # scores are made for prose: they take some code in UTF-8 for Windows-1252, and some for no text.
    match = from_bytes(
        data, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, threshold=math.inf, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise NotText("This is binary data, or text in an encoding that is not read. Save it as UTF-8.")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def decode_text(data: bytes) -> str:
    return normalise(data.decode(_encoding(data)))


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
    sample = [block or first]
    while not sample[-1][-2:].isascii():  # It must not end inside a character.
        sample.append(stream.read(_BLOCK_BYTES))
    stream.seek(0)
    return io.TextIOWrapper(stream, _encoding(b"".join(sample)), errors="replace")


def normalise(text: str) -> str:
    """Well-formed, with LF line ends and no byte-order mark."""
    return well_formed(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
