"""Our few C files that sandboxes load, each compiled once for a cache."""

import contextlib
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

from common.files import replacing
from common.settings import Settings
from worker.build.toolchain import GET_CXX, find_toolchain
from worker.ipc import runner_files
from worker.sandbox import SandboxFailed

_WORKER = Path(__file__).parents[1]


def c_library(settings: Settings, source: Path, *flags: str) -> Path:
    library = settings.cache / "runner" / f"{sha256(source.read_bytes()).hexdigest()[:16]}.so"
    if not library.exists():
        if not (compiler := find_toolchain(settings).cxx):
            raise SandboxFailed(f"No C++ compiler was found. {GET_CXX}")
        with replacing(library) as draft:
            subprocess.run([compiler, "-x", "c", source, "-shared", "-fPIC", *flags, "-o", draft], check=True)
    return library


def copy_native_library(settings: Settings, folder: Path) -> None:
    library = c_library(settings, _WORKER / "runner/native.c", "-O2", "-pthread", "-ldl")
    shutil.copy(library, folder / runner_files.NATIVE_LIBRARY)


def copy_uniform_library(settings: Settings, folder: Path) -> None:
    with contextlib.suppress(SandboxFailed, subprocess.CalledProcessError):  # It only saves time.
        shutil.copy(
            c_library(settings, _WORKER / "model/uniform.c", "-O3"), folder / runner_files.UNIFORM_LIBRARY
        )
