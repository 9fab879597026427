import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kerneljudge.text import NotText, decode_text, normalise

TEXT = "# café → C\nimport torch\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_way_of_saving_gives_the_same_text(encoding, line_end):
    assert decode_text(TEXT.replace("\n", line_end).encode(encoding)) == TEXT


def test_a_windows_code_page_is_read():
    assert decode_text("# café “x”\n".encode("cp1252")) == "# café “x”\n"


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
