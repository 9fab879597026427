"""Finds compute-sanitizer and Nsight Compute."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from common.settings import Settings
from worker.build.toolchain import find_toolchain

SANITIZER: Final = "compute-sanitizer"
PROFILER: Final = "ncu"
ALLOW_COUNTERS = (
    "The driver denies ncu the GPU's counters. An administrator can allow them to all users, by loading "
    "the nvidia module with NVreg_RestrictProfilingToAdminUsers=0."
)
_PACKAGES = {SANITIZER: "cuda-sanitizer", PROFILER: "cuda-nsight-compute"}
_PROFILER_FOLDERS = ("nsight-compute*", "nsight-compute/*")


@dataclass(frozen=True)
class Tool:
    program: Path
    folder: Path
    """Holds the program and the libraries that it injects."""


def find_tool(settings: Settings, name: str) -> Tool | None:
    """What is on the PATH is often a script that finds the real folder, which a sandbox has to be told."""
    cuda = find_toolchain(settings).cuda
    on_path = shutil.which(name)
    near = Path(on_path).resolve().parent if on_path else None
    homes = [*([cuda.home] if cuda else []), *([near.parent] if near else []), Path("/opt/nvidia")]
    patterns = (SANITIZER,) if name == SANITIZER else _PROFILER_FOLDERS
    folders = [each for home in homes for pattern in patterns for each in sorted(home.glob(pattern))[::-1]]
    for folder in (*folders, *([near] if near else [])):
        if (folder / name).is_file() and os.access(folder / name, os.X_OK):
            return Tool((folder / name).resolve(), folder.resolve())
    return None


def not_found(name: str) -> str:
    return (
        f"{name} was not found. Install the CUDA toolkit's {_PACKAGES[name]} package, or put it on the PATH."
    )
