"""Writes a set's table again, with columns of findings or with only some of its rows."""

import csv
import gzip
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from app.batch.read.discovery import InputFile
from app.batch.read.fields import Fields
from app.batch.read.tables import FORMATS, suffix_of, table_rows
from app.errors import UsageError
from common.files import replacing

COLUMNS = ("findings", "finding_cause")
_ROWS_AT_ONCE = 256

Cells = Mapping[str, Sequence[str]]
"""By its place, each row to write and what it gets in the added columns."""


@dataclass(frozen=True)
class TableCopy:
    table: InputFile
    fields: Fields
    out: Path

    def __post_init__(self) -> None:
        """Raises UsageError, before anything is checked."""
        if self.out.is_dir() or not self.out.parent.is_dir():
            raise UsageError(f"--out {self.out}: name a file in a folder that exists.")
        if self.out.exists() and self.out.samefile(self.table.path):
            raise UsageError(f"--out {self.out} is the table that is read. Name another file.")
        kind = FORMATS.get(suffix_of(self.out))
        if kind != self.table.kind or (kind == "parquet" and self.out.suffix == ".gz"):
            suffixes = ", ".join(suffix for suffix, each in FORMATS.items() if each == self.table.kind)
            raise UsageError(
                f"--out {self.out}: the table keeps its format, so end the name with {suffixes}."
            )

    def write(self, cells: Cells, columns: Sequence[str]) -> int:
        """Returns how many rows were written. An added column replaces one of that name."""
        with replacing(self.out) as draft:
            if self.table.kind == "parquet":
                return _copy_parquet(self.table.path, draft, cells, columns)
            assert self.table.kind != "script"
            rows = [
                row | dict(zip(columns, cells[place], strict=False))
                for place, row in table_rows(self.table.path, self.table.kind, self.fields)
                if place in cells and isinstance(row, dict)
            ]
            opener = gzip.open if self.out.suffix.lower() == ".gz" else open
            with opener(draft, "wt", encoding="utf-8", errors="backslashreplace", newline="") as file:
                _write_text(file, rows, suffix_of(self.out))
            return len(rows)


def _write_text(file: TextIO, rows: list[dict[str, Any]], suffix: str) -> None:
    if suffix == ".json":
        json.dump(rows, file, ensure_ascii=False, indent=1)
    elif FORMATS[suffix] == "json":
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    elif rows:
        # The cells go on to a trainer, so they stay exactly as they came.
        names = dict.fromkeys(name for row in rows for name in row)
        writer = csv.DictWriter(file, names, delimiter="\t" if suffix == ".tsv" else ",")
        writer.writeheader()
        writer.writerows(rows)


def _copy_parquet(table: Path, draft: Path, cells: Cells, columns: Sequence[str]) -> int:
    """By Arrow's own batches, which keep each column's type."""
    import pyarrow
    from pyarrow.parquet import ParquetFile, ParquetWriter

    with ParquetFile(table) as source:
        kept = [field for field in source.schema_arrow if field.name not in columns]
        added = [pyarrow.field(name, pyarrow.string()) for name in columns]
        # Metadata, such as that of pandas or of Hugging Face, lists the columns.
        schema = pyarrow.schema(kept + added, None if columns else source.schema_arrow.metadata)
        read = written = 0
        with ParquetWriter(draft, schema) as writer:
            for batch in source.iter_batches(_ROWS_AT_ONCE):
                places = [str(read + 1 + at) for at in range(len(batch))]
                chosen = batch.filter(pyarrow.array([place in cells for place in places]))
                new = [[cells[place][at] for place in places if place in cells] for at in range(len(columns))]
                writer.write_batch(
                    pyarrow.record_batch([*(chosen[each.name] for each in kept), *new], schema)
                )
                read, written = read + len(batch), written + len(chosen)
    return written
