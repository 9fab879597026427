"""What has been graded, on disk, so that the same command can go on after any kind of stop.

One JSON object a line, only ever appended. A line that a crash tore is ignored.
"""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from app.errors import UsageError
from common.files import locked
from kerneljudge.result import Result

FORMAT = 1
_ABANDONED_AFTER_SECONDS = 7 * 24 * 3600


class Busy(UsageError):
    """Another process holds the journal."""


def whole_lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each line with its offset. Once all are read, a last one that a crash tore is cut off."""
    end = file.seek(0)
    for line in file:
        if not line.endswith(b"\n"):
            break
        yield end, line
        end += len(line)
    file.truncate(end)


class Journal:
    """Holds offsets in memory and results on disk. A key names a script and all that bears on its result."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._results: dict[str, int] = {}
        self._keys: dict[str, str] = {}
        self.batches: dict[str, list[str]] = {}
        """The keys in each batch that was sent to a server and not heard out."""
        self.batches_sent = 0
        self.id, self._newer = "", False
        for offset, line in whole_lines(file):
            with suppress(ValueError, KeyError, TypeError):
                self._take(json.loads(line), offset)
            if self._newer:
                raise UsageError(f"{file.name} is from a newer kerneljudge. Upgrade, or give --fresh.")
        self._end = file.seek(0, os.SEEK_END)
        if not self.id:
            self._append({"format": FORMAT, "id": uuid.uuid4().hex})

    def __contains__(self, key: str) -> bool:
        return key in self._results

    def result(self, key: str) -> Result:
        self._file.seek(self._results[key])
        return Result.model_validate(json.loads(self._file.readline())["result"])

    def key_of(self, text_key: str) -> str | None:
        """Spares a resumed run the extraction of every response that it has seen."""
        return self._keys.get(text_key)

    def add_text(self, text_key: str, key: str) -> None:
        self._append({"text": text_key, "key": key})

    def add_result(self, key: str, result: Result) -> None:
        self._append({"key": key, "result": result.model_dump(mode="json")})

    def add_batch(self, batch: str, keys: list[str]) -> None:
        """With no keys, marks the batch as over."""
        self._append({"batch": batch, "keys": keys})

    def _append(self, record: Mapping[str, Any]) -> None:
        line = json.dumps(record).encode() + b"\n"
        self._file.write(line)
        self._file.flush()
        self._take(record, self._end)
        self._end += len(line)

    def _take(self, record: Mapping[str, Any], offset: int) -> None:
        if "format" in record:
            self._newer = record["format"] > FORMAT
            self.id = record["id"]
        elif "result" in record:
            self._results[record["key"]] = offset
        elif "text" in record:
            self._keys[record["text"]] = record["key"]
        elif record["keys"]:
            self.batches[record["batch"]] = record["keys"]
            self.batches_sent += 1
        else:
            self.batches.pop(record["batch"], None)


@contextmanager
def open_journal(path: Path, *, fresh: bool = False) -> Iterator[Journal]:
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(path, wait=False))
        except BlockingIOError:
            raise Busy(f"Another kerneljudge command is writing to {path.parent.parent}.") from None
        file = stack.enter_context(path.open("a+b"))
        if fresh:
            file.truncate(0)
        yield Journal(file)


def journal_name(words: list[str]) -> str:
    return hashlib.sha256(ascii(words).encode()).hexdigest()[:32]


def remove_old_journals(folder: Path, seconds: float) -> None:
    for old in folder.glob("*.jsonl"):
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > seconds:
                old.unlink()


@contextmanager
def passing_journal(folder: Path, name: str, *, fresh: bool = False) -> Iterator[Journal]:
    """For a run without --out: kept if the run is stopped, and gone once it has finished."""
    remove_old_journals(folder, _ABANDONED_AFTER_SECONDS)
    with ExitStack() as stack:
        try:
            journal = stack.enter_context(open_journal(path := folder / f"{name}.jsonl", fresh=fresh))
        except Busy:
            journal = stack.enter_context(open_journal(path := folder / f"{uuid.uuid4().hex}.jsonl"))
        yield journal
        path.unlink(missing_ok=True)
