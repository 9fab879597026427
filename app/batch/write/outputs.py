"""Where results go: the files in --out, and --json's stream."""

import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from app.batch.engine import Graded
from app.batch.write.formats import CSV_COLUMNS, csv_cells, csv_line, json_line
from app.batch.write.kernelbench import KERNELBENCH_FILES, KernelBenchFiles
from app.batch.write.out_folder import OutFolder
from app.report import Scores
from kerneljudge.text import normalise

RESULTS_JSONL, RESULTS_CSV = "results.jsonl", "results.csv"


class _IndexedLines:
    """Lines on disk, each under the index of its result."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.places: dict[int, tuple[int, int]] = {}

    def put(self, index: int, line: bytes) -> None:
        offset = self.file.seek(0, 2)
        self.file.write(line)
        self.file.flush()
        self.places[index] = (offset, len(line))

    def take(self, index: int) -> bytes:
        offset, length = self.places.pop(index)
        self.file.seek(offset)
        return self.file.read(length)

    def take_all(self) -> Iterator[bytes]:
        return map(self.take, sorted(self.places))


class JsonStream:
    """Prints results in the order of the input, each as soon as those before it are out."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._next = stream, 0
        self._early = _IndexedLines(tempfile.TemporaryFile())  # noqa: SIM115

    def add(self, graded: Graded) -> None:
        if graded.index != self._next:
            self._early.put(graded.index, json_line(graded))
            return
        self._stream.write(json_line(graded))
        self._next += 1
        while self._next in self._early.places:
            self._stream.write(self._early.take(self._next))
            self._next += 1
        self._stream.flush()

    def close(self) -> None:
        with self._early.file:
            self._stream.writelines(self._early.take_all())
        self._stream.flush()


class _GrowingFile(_IndexedLines):
    """Grows as results arrive, and is put in the order of the input at the end."""

    def __init__(self, folder: OutFolder, path: Path, header: bytes, index: int, line: bytes) -> None:
        self._folder, self._path, self._header = folder, path, header
        folder.write(path, [header, line], growing=True)
        super().__init__(path.open("r+b"))
        self.places[index] = (len(header), len(line))

    def close(self) -> None:
        with self.file:
            if self._folder.is_free(self._path):
                self._folder.write(self._path, chain([self._header], self.take_all()))


class ResultFiles:
    """Touches nothing before the first result, so that a mistaken command costs no earlier run its files."""

    def __init__(self, folder: OutFolder, graded_folders: list[Path]) -> None:
        self._folder, self._graded_folders = folder, graded_folders
        self._files: list[_GrowingFile] = []
        self._kernelbench = KernelBenchFiles()
        self.folder = self.results_folder = self.kernelbench_folder = folder.path

    def add(self, graded: Graded) -> None:
        lines = (json_line(graded), csv_line(graded))
        if self._files:
            for file, line in zip(self._files, lines, strict=True):
                file.put(graded.index, line)
        else:
            self._begin(graded.index, *lines)
        self._kernelbench.add(graded.result, graded.sample)

    def finish(self, scores: Scores) -> None:
        """KernelBench's files are for a whole run: in part of one, what is missing would count as failed."""
        self.close()
        self.kernelbench_folder = self._folder.place(KERNELBENCH_FILES)
        for name, chunks in self._kernelbench.contents(scores).items():
            self._folder.write(self.kernelbench_folder / name, map(str.encode, chunks))
        self._folder.manifest.finished = True
        self._folder.save()

    def close(self) -> None:
        while self._files:
            self._files.pop().close()

    def _begin(self, index: int, jsonl: bytes, row: bytes) -> None:
        folder, manifest = self._folder, self._folder.manifest
        for name in KERNELBENCH_FILES:
            (folder.place(KERNELBENCH_FILES) / name).unlink(missing_ok=True)
        self.results_folder = here = folder.place((RESULTS_JSONL, RESULTS_CSV))
        manifest.results = str((here / RESULTS_JSONL).relative_to(folder.path))
        manifest.inputs = [normalise(str(path.resolve())) for path in self._graded_folders]
        manifest.finished = False
        self._files = [
            _GrowingFile(folder, here / RESULTS_JSONL, b"", index, jsonl),
            _GrowingFile(folder, here / RESULTS_CSV, csv_cells(CSV_COLUMNS), index, row),
        ]
