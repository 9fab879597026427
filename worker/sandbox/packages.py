"""Python packages outside Python's own folders, such as those on PYTHONPATH."""

import contextlib
import csv
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from worker.sandbox.system import PACKAGE_ROOT, readable_paths


def package_access(state: Sequence[Path]) -> tuple[list[str], list[str]]:
    """What a sandbox reads to import them, and the folders whose names it lists to find them.

    A folder on the path may be somebody's project or home, so it is never readable as a whole.
    """
    home = Path(os.path.expanduser("~")).resolve()
    named = {Path(path).resolve() for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path}
    system = [Path(path).resolve() for path in readable_paths()]

    def is_private(path: Path) -> bool:
        return home.is_relative_to(path) or any(
            each.is_relative_to(path) or path.is_relative_to(each) for each in state
        )

    readable: list[str] = []
    listable: list[str] = []
    for folder in dict.fromkeys(Path(path).resolve() for path in sys.path if os.path.isabs(path)):
        if any(map(folder.is_relative_to, system)):
            continue
        found: set[Path] = set()
        with contextlib.suppress(OSError):
            found.update(_installed(folder))
            if folder in named and folder not in (home, PACKAGE_ROOT):
                found.update([folder] if folder.is_file() else filter(_is_importable, folder.iterdir()))
        readable += sorted(str(path) for path in found if not is_private(path.resolve()))
        if found and not is_private(folder):
            listable.append(str(folder))
    return readable, listable


def _installed(folder: Path) -> Iterator[Path]:
    """What pip put there, which includes libraries and data that are no packages."""
    for record in folder.glob("*.dist-info/RECORD"):
        rows = csv.reader(record.read_text(errors="replace").splitlines())
        names = {row[0].partition("/")[0] for row in rows if row}
        yield from (folder / name for name in names - {"", ".", ".."})


def _is_importable(path: Path) -> bool:
    return path.suffix in (".py", ".so", ".dist-info", ".egg-info") or os.path.isfile(path / "__init__.py")
