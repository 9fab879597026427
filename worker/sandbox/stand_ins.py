"""Libraries with the names and symbols of the vendor's. torch imports with them, and any call is fatal."""

import importlib.util
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import cache
from hashlib import sha256
from pathlib import Path

from common.files import locked
from worker.sandbox.vendor_libraries import STAND_INS_FOLDER, library_named_in

logger = logging.getLogger(__name__)

_SOURCE = """
#include <stdio.h>
#include <unistd.h>
static void called(void) {{ fputs("\\nThe script called {soname}.\\n", stderr); _exit(1); }}
"""
_ANSWERS = {
    "cudnnGetVersion": "long cudnnGetVersion(void) {{ return {0}; }}",
    "cudnnGetProperty": "int cudnnGetProperty(int part, int *to) "
    "{{ *to = (int[]){{{1}, {2}, {3}}}[part]; return 0; }}",
}
"""torch asks for cuDNN's version in passing, as when a script prints its set-up."""
_ASK_CUDNN = """
import ctypes, sys
cudnn, part = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
parts = [cudnn.cudnnGetProperty(which, ctypes.byref(part)) or part.value for which in range(3)]
print(cudnn.cudnnGetVersion(), *parts)
"""


def stand_ins(cache_folder: Path) -> Path | None:
    """The folder that has them under their sonames. None if they cannot be made."""
    try:
        libraries = _linked_by_torch()
        facts = [(str(path), path.stat().st_size) for path in libraries.values()], Path(__file__).read_bytes()
        folder = cache_folder.absolute() / STAND_INS_FOLDER / sha256(repr(facts).encode()).hexdigest()[:16]
        if libraries and not folder.exists():
            with locked(folder.with_suffix(".lock")):
                if not folder.exists():
                    _make_all(libraries, folder)
    except (OSError, subprocess.CalledProcessError) as error:
        logger.warning("No stand-ins for the vendor's math libraries could be made: %s", error)
        return None
    return folder if libraries else None


def link_names(folder: Path) -> dict[str, Path]:
    """What -l looks for. A static library's name gets the shared stand-in too."""
    return {
        f"{file.name.partition('.')[0]}{kind}.so": file
        for file in folder.iterdir()
        for kind in ("", "_static")
    }


@cache
def _linked_by_torch() -> dict[str, Path]:
    torch = importlib.util.find_spec("torch")
    files = sorted(Path(torch.origin).parent.glob("lib/libtorch_cuda*.so")) if torch and torch.origin else []
    pairs = re.findall(r"(\S+) => (/.*) \(0x", _output("ldd", *files)) if files else []
    found = {soname: Path(path).resolve() for soname, path in pairs if library_named_in(soname)}
    # Without it in the list, torch has cuBLAS inside itself, where nothing can hide it.
    return found if any(soname.startswith("libcublas.") for soname in found) else {}


def _make_all(libraries: dict[str, Path], folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as work:
        (made := Path(work, "made")).mkdir()
        for soname, library in libraries.items():
            _make(library, made / soname, Path(work))
        made.rename(folder)


def _make(library: Path, stand_in: Path, work: Path) -> None:
    source, versions = [_SOURCE.format(soname=stand_in.name)], defaultdict(list)
    exported = _output("nm", "--dynamic", "--defined-only", "--with-symbol-versions", library)
    for name, version in re.findall(r" [TW] ([A-Za-z]\w*)(?:@@(\S+))?$", exported, re.MULTILINE):
        versions[version].append(name)
        if name in _ANSWERS:
            source.append(_ANSWERS[name].format(*_output(sys.executable, "-c", _ASK_CUDNN, library).split()))
        else:
            source.append(f'void {name}(void) __attribute__((alias("called")));')
    nodes = [
        f"{version} {{ global: {'; '.join(names)}; }};" for version, names in versions.items() if version
    ]
    (work / "source.c").write_text("\n".join(source))
    (work / "versions").write_text("\n".join(nodes) or "{ global: *; };")
    compiler = shutil.which(os.environ.get("CXX") or "c++") or "g++"
    linking = [
        "-shared",
        "-fPIC",
        f"-Wl,-soname,{stand_in.name}",
        "-Xlinker",
        f"--version-script={work}/versions",
    ]
    _output(compiler, "-x", "c", work / "source.c", *linking, "-o", stand_in)


def _output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
