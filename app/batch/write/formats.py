"""A result as a line of JSON, and as a row of CSV."""

import csv
import io
import re
from collections.abc import Iterable

from app.batch.engine import Graded

CSV_COLUMNS = (
    "source", "problem", "sample_id", "verdict", "ranked", "speedup_vs_fp32", "speedup", "runtime_ms",
    "baseline_ms", "baseline_fp32_ms", "precision", "implementation", "tflops", "gbps", "size", "hardware",
    "rules_version", "unranked_reason", "message",
)  # fmt: skip
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff1d\uff0b\uff0d\uff20]")


def json_line(graded: Graded) -> bytes:
    """The result with one more field, sample_id."""
    return f'{{"sample_id":{graded.sample},{graded.result.model_dump_json()[1:]}\n'.encode()


def csv_line(graded: Graded) -> bytes:
    result = graded.result
    return csv_cells(graded.sample if name == "sample_id" else getattr(result, name) for name in CSV_COLUMNS)


def csv_cells(cells: Iterable[object]) -> bytes:
    """Text is always quoted, so that no other separator splits it, and never starts like a formula."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerow(map(_inert, cells))
    return line.getvalue().encode()


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = cell.replace("\0", "\ufffd")
    return f"'{text}" if _FORMULA.match(text) else text
