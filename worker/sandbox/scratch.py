"""A sandbox's private folder."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from common.files import locked

if TYPE_CHECKING:
    from common.settings import Settings

_LOCKED_WITHIN_SECONDS = 60


@contextlib.contextmanager
def scratch_folder(settings: Settings) -> Iterator[Path]:
    settings.scratch.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder = Path(tempfile.mkdtemp(prefix="", dir=settings.scratch))
    with locked(folder, wait=False):
        try:
            yield folder
        finally:
            _remove(folder)


def sweep_abandoned(settings: Settings) -> None:
    """Remove the folders of workers that were killed."""
    for folder in settings.scratch.glob("*"):
        with contextlib.suppress(OSError):
            if time.time() - folder.stat().st_mtime > _LOCKED_WITHIN_SECONDS:
                with locked(folder, wait=False):
                    _remove(folder)


def read_untrusted(path: Path, max_bytes: int) -> bytes:
    """Read a file that an ended sandbox wrote. OSError unless it is a plain file of at most that size."""
    if path.resolve() != path.absolute():
        raise OSError(f"{path.name} is behind a link")
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        info = os.fstat(file.fileno())
        if not stat.S_ISREG(info.st_mode):
            raise OSError(f"{path.name} is not a plain file")
        if info.st_size > max_bytes:
            raise OSError(f"{path.name} is larger than {max_bytes} bytes")
        return file.read(max_bytes)


def _remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # coreutils cope with closed folders and with any depth.
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, "--", folder], capture_output=True, check=False)
