"""Turns the paths on the command line into the files to read, and refuses what cannot work."""

import gzip
import re
import shutil
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, TextIO, cast

from app.batch.read.csv_rows import find_header
from app.batch.read.fields import Fields
from app.batch.read.names import KERNELBENCH_KERNEL, identifiers_in
from app.errors import UsageError, describe
from kerneljudge.text import NotText, open_text

Kind = Literal["script", "json", "csv"]
READ_ERRORS = (OSError, EOFError, zlib.error)

_SCRIPTS = (".py", ".txt", ".md")
_TABLES: dict[str, Kind] = {
    ".jsonl": "json",
    ".ndjson": "json",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "csv",
}
_UNSUPPORTED = (".xlsx", ".xls", ".ods", ".parquet", ".arrow", ".pkl", ".zip", ".tar", ".tgz")
_NOT_INPUT = re.compile(
    r"^(?:\.|__|readme|license|requirements|results\.|eval_result|pass_at_k_results|baseline_time|prompt_)"
    r"|_prompt\.txt$",
    re.IGNORECASE,
)
_SNIFFED_CHARACTERS = 1 << 16


@dataclass(frozen=True, slots=True)
class InputFile:
    path: Path
    source: str
    kind: Kind
    named: bool
    """Given by itself on the command line, and not found in a folder."""


@contextmanager
def open_table(path: Path) -> Iterator[TextIO]:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        yield open_text(cast(BinaryIO, stream))


def discover(paths: Sequence[Path], fields: Fields, spool: Path) -> list[InputFile]:
    """Pipes are copied into `spool`, because every input is read twice: to count it, and to grade it."""
    files: list[InputFile] = []
    for number, path in enumerate(dict.fromkeys(paths)):
        try:
            if path.is_dir() and str(path) != "-":
                files += _in_folder(path)
                continue
            if _suffix(path) in _UNSUPPORTED:
                raise UsageError(f"{path}: {_suffix(path)} files are not read. Save it as CSV or JSON Lines.")
            readable = path if path.is_file() else _spooled(path, spool / f"{number}{path.suffix}")
            files.append(InputFile(readable, str(path), _kind(readable, fields), named=True))
        except READ_ERRORS as error:
            raise UsageError(f"{path}: {describe(error)}.") from None
    return files


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _spooled(path: Path, copy: Path) -> Path:
    if path.is_char_device() and str(path) != "/dev/stdin":
        raise UsageError(f"{path} is a device, not a file.")
    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as pipe, copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return copy


def _kind(path: Path, fields: Fields) -> Kind:
    """By the name; for a name that says little, as a pipe's or a spreadsheet's .txt, by the first line."""
    if _suffix(path) in (*_TABLES, ".py", ".md"):
        return _TABLES.get(_suffix(path), "script")
    try:
        with open_table(path) as text:
            head = text.read(_SNIFFED_CHARACTERS).lstrip()
    except NotText:
        return "script"
    if re.match(r'\[?\s*\{\s*"', head):
        return "json"
    header = find_header(head.split("\n")[:1], fields)
    return "csv" if header and len(fields.roles(header.names)) > 1 else "script"


def _in_folder(folder: Path) -> list[InputFile]:
    """KernelBench's kernels if there are any, else the scripts and responses, else the tables."""
    inside = _listed(folder)
    for child in [
        path for path in inside if identifiers_in(Path(path.name)).problem is not None and path.is_dir()
    ]:
        inside += _listed(child)
    # A broken link is kept and reported, or its problem would silently count as failed.
    files = sorted((path for path in inside if path.is_file() or not path.exists()), key=_natural_order)
    chosen = (
        [path for path in files if KERNELBENCH_KERNEL.search(path.name)]
        or [path for path in files if path.suffix.lower() in _SCRIPTS]
        or [path for path in files if _suffix(path) in _TABLES]
    )
    if not chosen:
        below = next((f" Name a folder inside it, such as {path}." for path in inside if path.is_dir()), "")
        raise UsageError(f"{folder} holds no .py, .txt or .md file and no table of generations.{below}")
    return [InputFile(path, str(path), _TABLES.get(_suffix(path), "script"), named=False) for path in chosen]


def _listed(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not _NOT_INPUT.search(path.name)]


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(path))
