import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.text import NotText, decode_text, normalise, open_text

TEXT = "# café → C\nimport torch\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_way_of_saving_gives_the_same_text(encoding, line_end):
    assert decode_text(TEXT.replace("\n", line_end).encode(encoding)) == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "text", ["é", "# café “x”\n", "a[i]*=b²;±µ\n", "# coding: koi8-r\n# Größe\n", "x\xa0= 1"]
)
def test_short_and_nearly_ascii_text_is_read(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1252", "café"), ("utf-8", "矩阵乘法 "), ("utf-16", "🚀 ")],
)
@pytest.mark.parametrize("start", range(4))
def test_a_large_file_is_read_wherever_its_first_accent_is(encoding, word, start):
    text = "x" * start + "a = 1\n" * 50_000 + word * 50_000
    same = open_text(io.BytesIO(text.encode(encoding))).read() == text
    assert same


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", [TEXT, "import torch\n", "a = 1\n" * 5000 + "# 矩阵 🚀\n" * 5000], ids=len)
def test_utf_16_is_read_with_and_without_its_byte_order_mark(encoding, text):
    for data in (f"\ufeff{text}".encode(encoding), text.encode(encoding)):
        same = decode_text(data) == open_text(io.BytesIO(data)).read() == text
        assert same


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\ufeff")))
def test_utf_8_is_never_taken_for_anything_else(text):
    assert decode_text(text.encode()) == text


def test_an_empty_file_is_text():
    assert decode_text(b"") == ""


@pytest.mark.parametrize(
    "data",
    [
        b"\x7fELF\x02\x01\x01" + bytes(64),
        gzip.compress(b"x"),
        bytes(100),
        b"a" * 9000 + b"\0",
        bytes(range(1, 256)),
    ],
    ids=["elf", "gzip", "zeros", "late NUL", "no NUL"],
)
def test_binary_data_is_refused(data):
    with pytest.raises(NotText, match="binary"):
        decode_text(data)


@given(st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\xff\xfe\0\0", b"\xef\xbb\xbf"]), st.binary())
def test_any_bytes_are_clean_text_or_refused(mark, data):
    try:
        text = decode_text(mark + data)
    except NotText:
        return
    assert not set(text.encode()) & set(b"\0\r")


def test_a_string_is_cleaned_like_a_file():
    assert normalise("\ufeffa\r\nb\ud800") == "a\nb\ufffd"
