"""A result as a line of JSON, and as a row of CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence

from app.batch.engine import Graded

CSV_COLUMNS = (
    "source", "problem", "sample_id", "verdict", "ranked", "speedup_vs_fp32", "speedup", "runtime_ms",
    "baseline_ms", "baseline_fp32_ms", "precision", "implementation", "tflops", "gbps", "size", "hardware",
    "rules_version", "unranked_reason", "message", "problem_key", "turn", "dtype", "reference_sha256",
    "speedup_vs_compile", "fault", "feedback",
)  # fmt: skip
MOST_METADATA_COLUMNS = 100
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff1d\uff0b\uff0d\uff20]")


def json_line(graded: Graded) -> bytes:
    """The result with sample_id, and with turn if its row had one."""
    turn = "" if graded.turn is None else f'"turn":{graded.turn},'
    return f'{{"sample_id":{graded.sample},{turn}{graded.result.model_dump_json()[1:]}\n'.encode()


def csv_header(metadata: Sequence[str]) -> bytes:
    return csv_cells([*CSV_COLUMNS, *(f"metadata.{name}" for name in metadata)])


def csv_line(graded: Graded, metadata: Sequence[str]) -> bytes:
    own = {"sample_id": graded.sample, "turn": graded.turn}
    cells = [own[name] if name in own else getattr(graded.result, name) for name in CSV_COLUMNS]
    for value in map((graded.result.metadata or {}).get, metadata):
        cells.append(json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value)
    return csv_cells(cells)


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
