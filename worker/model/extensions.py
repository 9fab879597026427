"""Untrusted side: a load_inline and a load that return what the build stage compiled, and never compile."""

import ctypes
import importlib.util
import inspect
import json
import operator
import os
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import BuiltinFunctionType, ModuleType
from typing import Any, NoReturn

import torch
import torch.utils.cpp_extension

from worker.extension import BEGINS_WITH_TORCH, MANIFEST_FILE, ExtensionSpec

_HEADER_SUFFIXES = {".h", ".hh", ".hpp", ".cuh", ".inl", ".inc"}

_STOCK_LOAD = torch.utils.cpp_extension.load

ManifestEntry = dict[str, Any]


class BuildFailed(RuntimeError):
    """An extension did not compile. As with torch's own error, a script may catch it."""

    def __init__(self, message: str, digest: str) -> None:
        super().__init__(message)
        self.digest = digest


class _LoadInline:
    def __init__(self, folder: Path, on_missing: Callable[[ExtensionSpec], Any], load: Callable[..., Any]):
        entries = json.loads((folder / MANIFEST_FILE).read_text())
        self._entries = {ExtensionSpec.from_json(entry["spec"]): entry for entry in entries}
        self._folder, self._on_missing, self._load = folder, on_missing, load
        self._own_folders = {Path(path).resolve() for path in (folder, os.getcwd(), tempfile.gettempdir())}
        self.importable = {spec.name: spec for spec in self._entries if spec.binding}
        self.loaded: dict[ExtensionSpec, Any] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._answer(ExtensionSpec.from_call(args, kwargs))

    def load_files(self, *args: Any, **kwargs: Any) -> Any:
        arguments = inspect.signature(_STOCK_LOAD).bind(*args, **kwargs).arguments
        if arguments.pop("is_standalone", False):
            return _STOCK_LOAD(*args, **kwargs)
        return self._answer(_spec_of_files(**arguments))

    def _answer(self, called: ExtensionSpec) -> Any:
        asked = self._with_surroundings(called)
        spec = asked if asked in self._entries else self._renamed(asked)
        return self._on_missing(asked) if spec is None else self.built(spec)

    def built(self, spec: ExtensionSpec) -> Any:
        if error := self._entries[spec]["error"]:
            raise BuildFailed(f"Error building extension '{spec.name}': {error}", spec.digest)
        if spec not in self.loaded:
            self.loaded[spec] = self._load(spec, self._entries[spec], self._folder)
        return self.loaded[spec]

    def _renamed(self, asked: ExtensionSpec) -> ExtensionSpec | None:
        """A script that draws a fresh name on every run would otherwise never find its build."""
        if not asked.name.isidentifier():
            return None
        usable = (spec for spec in self._entries if spec.name.isidentifier())
        return next((spec for spec in usable if replace(spec, name=asked.name) == asked), None)

    def _with_surroundings(self, spec: ExtensionSpec) -> ExtensionSpec:
        """Adds what torch would take from this process: its chosen GPUs, and headers that it wrote."""
        paths, headers = [], []
        for index, given in enumerate(spec.extra_include_paths):
            folder = Path(given.strip()).resolve()
            if not any(map(folder.is_relative_to, self._own_folders)):
                paths.append(given)
                continue
            paths.append(f"include{index}")
            for file in sorted(folder.rglob("*")):
                if file.suffix in _HEADER_SUFFIXES and file.is_file():
                    headers.append((f"include{index}/{file.relative_to(folder)}", file.read_text()))
        arch_list = os.environ.get("TORCH_CUDA_ARCH_LIST") if spec.uses_cuda else None
        if not (arch_list or paths):
            return spec
        extended = replace(
            spec, extra_include_paths=tuple(paths), headers=tuple(headers), arch_list=arch_list
        )
        return ExtensionSpec.from_json(extended.to_json())


class _SectionImporter(Loader):
    """Lets the script of an answer in sections import what its other sections were built into."""

    def __init__(self, extensions: _LoadInline) -> None:
        self._extensions = extensions

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._extensions.importable else None

    def create_module(self, spec: ModuleSpec) -> Any:
        return self._extensions.built(self._extensions.importable[spec.name])

    def exec_module(self, module: ModuleType) -> None:
        """It is complete as it was created."""


def _spec_of_files(sources: Any, extra_include_paths: Any = None, **arguments: Any) -> ExtensionSpec:
    files = [Path(source) for source in ([sources] if isinstance(sources, str) else sources)]
    cpp: list[str] = []
    cuda: list[str] = []
    folders = []
    for file in files:
        text = file.read_text(errors="replace")
        (cuda if file.suffix in (".cu", ".cuh") else cpp).append(text)
        if any(os.path.isfile(file.parent / name) for name in re.findall(r'#\s*include\s*"(.+?)"', text)):
            folders.append(str(file.parent))
    paths = [*dict.fromkeys(folders), *map(os.fspath, extra_include_paths or ())]
    spec = ExtensionSpec.from_call(
        (), arguments | {"cpp_sources": cpp, "cuda_sources": cuda, "extra_include_paths": paths}
    )
    # Such files are what load_inline would write, and can take the fast path.
    if len(cpp) <= 1 and len(cuda) <= 1 and all(map(BEGINS_WITH_TORCH.match, cpp + cuda)):
        return spec
    return replace(spec, separate_files=True, no_implicit_headers=True)


def install(folder: Path, on_missing: Callable[[ExtensionSpec], NoReturn]) -> None:
    """Makes load_inline and load answer from the bundle unpacked in `folder`."""
    intercept(folder, on_missing, _load)


def intercept(folder: Path, on_missing: Callable[[ExtensionSpec], Any], load: Callable[..., Any]) -> None:
    loader = torch.utils.cpp_extension.load_inline = _LoadInline(Path(folder), on_missing, load)
    torch.utils.cpp_extension.load = loader.load_files
    if loader.importable:
        sys.meta_path.insert(0, _SectionImporter(loader))


def is_extension_function(candidate: object) -> bool:
    """Whether this is a function of an extension that load_inline or load returned."""
    loader = torch.utils.cpp_extension.load_inline
    if not isinstance(candidate, BuiltinFunctionType) or not isinstance(loader, _LoadInline):
        return False
    modules = (module for module in loader.loaded.values() if isinstance(module, ModuleType))
    return any(candidate is value for module in modules for value in vars(module).values())


def _load(spec: ExtensionSpec, entry: ManifestEntry, folder: Path) -> ModuleType | str:
    library = str(folder / entry["library"])
    if entry["bridge"]:
        ctypes.CDLL(str(folder / entry["bridge"]))
    if spec.binding == "tvm_ffi":
        return _load_tvm_ffi(spec, library)
    _open(library)
    if not spec.is_python_module:
        torch.ops.load_library(library)
        return library
    found = importlib.util.spec_from_file_location(spec.name, library)
    assert found and found.loader
    module = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module


def _load_tvm_ffi(spec: ExtensionSpec, library: str) -> ModuleType:
    import tvm_ffi

    _open(library)
    built, module = tvm_ffi.load_module(library), ModuleType(spec.name)

    def function(name: str) -> Callable[..., Any]:
        if name.startswith("__") or not built.implements_function(name):
            raise AttributeError(f"module {spec.name!r} exports no function {name!r}")
        exported = built.get_function(name)
        # TVM-FFI's functions are not built-in ones, whose calls are all that the CPU device sees of own code.
        vars(module)[name] = exported if spec.uses_cuda else lambda *args: operator.call(exported, *args)
        return vars(module)[name]

    vars(module).update(__getattr__=function, _call=operator.call)
    return module


def _open(library: str, opened: frozenset[str] = frozenset()) -> None:
    """The dynamic loader read LD_LIBRARY_PATH before this process was forked, so today's is searched here."""
    try:
        ctypes.CDLL(library)
    except OSError as error:
        needed = str(error).partition(": cannot open shared object")[0]
        folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
        found = next(filter(os.path.isfile, (os.path.join(folder, needed) for folder in folders)), None)
        # Any other fault is left for the import, which words it as a stock build does.
        if found and found not in opened:
            _open(found, opened | {found})
            _open(library, opened | {found})
