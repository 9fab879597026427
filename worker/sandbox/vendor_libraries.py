"""NVIDIA's math libraries: how to know their files, and how to keep a sandbox from reading them."""

import contextlib
import os
import re
import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

STAND_INS_FOLDER = "stand_ins"

_NAMES = {
    "cublas": "cuBLAS",
    "nvblas": "cuBLAS",
    "cudnn": "cuDNN",
    "cufft": "cuFFT",
    "cusolver": "cuSOLVER",
    "cusparse": "cuSPARSE",
    "cutensor": "cuTENSOR",
}
_FILE = re.compile(rf"\blib({'|'.join(_NAMES)})[\w.-]*\.(?:so|a)\b")
_WITHOUT_BINARIES = ("__pycache__", "include")
_WALKING = threading.Lock()
"""A walk takes about a second, and a dozen threads that each began one took 15 s."""


def library_named_in(text: str) -> str | None:
    """Such as cuBLAS, for the name of one of its files, or for an error that has it."""
    found = _FILE.search(text)
    return found and _NAMES[found[1]]


def any_is_mapped() -> bool:
    lines = Path("/proc/self/maps").read_text(errors="replace").splitlines()
    return any(library_named_in(line) and f"/{STAND_INS_FOLDER}/" not in line for line in lines)


def without_libraries(paths: Iterable[str | Path]) -> tuple[list[str], list[str]]:
    """What is left to read of these paths, and the folders that can now only be listed.

    Landlock can only allow, so a folder that holds a library gives way to its other entries.
    """
    with _WALKING:
        parts = {path: _other_parts(path) for path in map(os.path.realpath, paths)}
    readable = [part for each in parts.values() for part in each]
    return readable, [path for path, each in parts.items() if each != (path,)]


def _other_parts(path: str) -> tuple[str, ...]:
    # The kernel's own folders hold no library, and are slow to walk.
    return (path,) if path.startswith(("/proc/", "/sys/")) else _remembered_parts(path)


@lru_cache(256)
def _remembered_parts(path: str) -> tuple[str, ...]:
    if library_named_in(os.path.basename(path)):
        return ()
    parts = _parts_if_split(path)
    return (path,) if parts is None else tuple(parts)


def _parts_if_split(folder: str) -> list[str] | None:
    parts, split = [], False
    for entry in _entries(folder):
        if entry.is_symlink():
            continue  # A rule on a link would be a rule on its target.
        if entry.is_dir():
            inside = None if entry.name in _WITHOUT_BINARIES else _parts_if_split(entry.path)
        else:
            inside = [] if entry.name.startswith("lib") and library_named_in(entry.name) else None
        parts += [entry.path] if inside is None else inside
        split |= inside is not None
    return parts if split else None


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        yield from entries
