"""The optional libraries for writing kernels, found by their pip packages and never imported."""

import importlib.metadata
from dataclasses import dataclass
from pathlib import Path

TVM_FFI = "TVM-FFI"
PACKAGES = {
    "CUTLASS": "nvidia-cutlass",
    "CuTe DSL": "nvidia-cutlass-dsl",
    "TileLang": "tilelang",
    TVM_FFI: "apache-tvm-ffi",
}
_HEADERS = {
    "CUTLASS": ("cutlass_library/source/include", "cutlass_library/source/tools/util/include"),
    TVM_FFI: ("tvm_ffi/include",),
}


@dataclass(frozen=True)
class Library:
    name: str
    version: str
    include_dirs: tuple[Path, ...]


def find_libraries() -> tuple[Library, ...]:
    found = []
    for name, package in PACKAGES.items():
        try:
            installed = importlib.metadata.distribution(package)
        except importlib.metadata.PackageNotFoundError:
            continue
        folders = (Path(str(installed.locate_file(folder))).resolve() for folder in _HEADERS.get(name, ()))
        found.append(Library(name, installed.version, tuple(folders)))
    return tuple(found)
