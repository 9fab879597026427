"""The rows of a table in any format that is read, for `grade` and for `problems add`."""

import gzip
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal, TextIO, cast

from app.batch.read.csv_rows import LONGEST_HEADER, csv_rows, find_header
from app.batch.read.fields import Fields
from app.batch.read.items import BadRow
from app.batch.read.json_rows import Rows, json_rows
from app.batch.read.lines import lines_of
from app.batch.read.parquet_rows import parquet_rows
from common.text import BINARY, NotText, open_text

Format = Literal["json", "csv", "parquet"]
FORMATS: Mapping[str, Format] = {
    ".jsonl": "json",
    ".ndjson": "json",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
}
READ_ERRORS = (OSError, EOFError, zlib.error, NotText, BadRow)


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_table(path: Path) -> Iterator[TextIO]:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        yield open_text(cast(BinaryIO, stream))


def table_rows(path: Path, format: Format | None = None, fields: Fields | None = None) -> Rows:
    """Each row's place, and a dict or a BadRow. A fault of the whole file raises one of READ_ERRORS."""
    format, fields = format or FORMATS[suffix_of(path)], fields or Fields()
    if format == "parquet":
        yield from parquet_rows(path)
        return
    with open_table(path) as text:
        if format == "json":
            yield from json_rows(text, fields)
            return
        header = find_header(lines_of(text, LONGEST_HEADER), fields)
        text.seek(0)
        if header:
            yield from csv_rows(text, header, fields)
        elif first := next(filter(None, map(str.strip, lines_of(text, LONGEST_HEADER))), None):
            raise (
                NotText(BINARY) if "\0" in first else BadRow(f"no header: {fields.no_code(first.split(','))}")
            )
