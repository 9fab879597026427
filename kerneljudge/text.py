"""Bytes to text, for files however they were saved."""

import codecs
import io
import re
from typing import BinaryIO, TextIO

from kerneljudge.request import MAX_CODE_BYTES

TOO_LONG = f"The submission is longer than the limit of {MAX_CODE_BYTES >> 20} MiB."

_SNIFFED_BYTES = 4096
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_STRAY_BYTES = "kerneljudge-stray-bytes"


class NotText(ValueError):
    """The bytes are not text."""


def _read_stray_bytes(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 nearly always come from a Windows editor or spreadsheet."""
    assert isinstance(error, UnicodeDecodeError)
    stray = bytes(error.object[error.start : error.end])
    return stray.decode("cp1252", "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error(_STRAY_BYTES, _read_stray_bytes)


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    for zeros, encoding in ((head[1::2], "utf-16-le"), (head[::2], "utf-16-be")):
        if 2 * zeros.count(0) > len(zeros) and head.count(0) <= 1.1 * zeros.count(0):
            return encoding
    return "utf-8-sig"


def open_text(stream: BinaryIO) -> TextIO:
    """Read a seekable stream as text with LF line ends. Raises NotText if it starts like a binary file."""
    head = stream.read(_SNIFFED_BYTES)
    stream.seek(0)
    encoding = _encoding(head)
    sample = head.decode(encoding, _STRAY_BYTES)
    if "\0" in sample or 20 * len(_CONTROL.findall(sample)) > len(sample):
        raise NotText("This is binary data, not text.")
    return io.TextIOWrapper(stream, encoding, errors=_STRAY_BYTES, newline=None)


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, with or without a byte-order mark, as text with LF line ends."""
    text = open_text(io.BytesIO(data)).read()
    if "\0" in text:
        raise NotText("This is binary data, not text.")
    return text


def normalise(text: str) -> str:
    """Text that arrived as a string, as decode_text would give it, and safe to encode as UTF-8."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def is_too_long(code: str) -> bool:
    return len(code) > MAX_CODE_BYTES or len(code.encode(errors="surrogatepass")) > MAX_CODE_BYTES
