"""A worker takes no job while its disk is full, and blames no submission for what failed then."""

import shutil
from pathlib import Path

from kerneljudge.settings import Settings

MIN_FREE_BYTES = 32 << 20


def full_folder(settings: Settings) -> Path | None:
    for folder in (settings.scratch, settings.cache):
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        if shutil.disk_usage(existing).free < MIN_FREE_BYTES:
            return folder
    return None
