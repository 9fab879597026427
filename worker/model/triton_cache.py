"""Untrusted side: fills this sandbox's own Triton cache with what the build stage compiled."""

import json
import zipfile
from pathlib import Path

from worker.extension import TRITON_CACHE_FILE

GROUP_FILES = "*/__grp__*"
"""One for each kernel in Triton's cache. It lists the kernel's files, by their full paths."""


def install_triton_cache(folder: Path) -> None:
    """`folder` holds the unpacked bundle, and is the sandbox's home."""
    if not zipfile.is_zipfile(folder / TRITON_CACHE_FILE):
        return
    cache = folder / ".triton/cache"
    with zipfile.ZipFile(folder / TRITON_CACHE_FILE) as archive:
        archive.extractall(cache)
    for group in cache.glob(GROUP_FILES):
        names = json.loads(group.read_bytes())["child_paths"]
        group.write_text(json.dumps({"child_paths": {name: str(group.parent / name) for name in names}}))
