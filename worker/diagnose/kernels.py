"""A script's own kernels as the tools name them, and the way from a tool's line to the script's."""

import re

from worker.build.bundle import Bundle
from worker.build.diagnostics import CompileError
from worker.build.locate import locate
from worker.build.torch_flags import DEVICE_UNIT
from worker.extension import SCRIPT_FILE, ExtensionSpec

IMPLICIT_LINES = 3
"""The includes that load_inline puts above cuda_sources."""
_MAX_NAMES = 200
_IN_CUDA = re.compile(r"__global__[^;{]{0,300}?\b(?!__\w+__)(\w{1,200})\s*\(", re.ASCII)
_IN_PYTHON = re.compile(r"^(?:[ \t]*@.*|[ \t]*\))\n[ \t]*def (\w{1,200})", re.ASCII | re.MULTILINE)
"""Triton, TileLang and the CuTe DSL all make a kernel of a decorated function."""


def own_kernels_pattern(bundle: Bundle) -> str:
    """Matches their mangled names. Checking a library's kernels too would use up the time."""
    built = [short_name(kernel.name) for build in bundle.builds for kernel in build.kernels]
    written = [*_IN_CUDA.findall(bundle.script), *_IN_PYTHON.findall(bundle.script)]
    names = list(dict.fromkeys(filter(None, built + written)))[:_MAX_NAMES]
    mangled = "|".join(f"{len(name)}{name}" for name in names)
    return f"^_Z.*({mangled})|^(kernel_cutlass_)?({'|'.join(names)})(_|$)" if names else ""


def short_name(demangled: str) -> str:
    """Without namespaces, types and parameters. Only ever an identifier, since the script chose it."""
    head = re.split(r"[<(]", re.sub(r"\(anonymous namespace\)|<unnamed>", "", demangled[:2000]))[0]
    return "".join(re.findall(r"\w+", head, re.ASCII)[-1:])[:200]


def defining_line(bundle: Bundle, kernel: str) -> int | None:
    for pattern in (_IN_CUDA, _IN_PYTHON):
        if found := next((each for each in pattern.finditer(bundle.script) if each[1] == kernel), None):
            return bundle.script.count("\n", 0, found.start(1)) + 1
    return None


def script_line(bundle: Bundle, kernel: str, file: str, line: int) -> int | None:
    """None for a line of a header. Every extension's file has the same name, so the kernel tells which."""
    if file == SCRIPT_FILE:
        return line if 0 < line <= bundle.script.count("\n") + 1 else None
    built = [each for each in bundle.extensions if not each.failure and file in _units(each.spec)]
    holding = [each for each in built if any(short_name(one.name) == kernel for one in each.info.kernels)]
    for extension in holding or built:
        units = _units(extension.spec)
        if 0 < line <= units[file].count("\n") + 1:
            return locate(CompileError("", file, line), extension.spec, units, bundle.script).line
    return None


def _units(spec: ExtensionSpec) -> dict[str, str]:
    if spec.separate_files:
        return spec.source_files()
    above = "" if spec.no_implicit_headers else "\n" * IMPLICIT_LINES
    return {DEVICE_UNIT: above + "\n".join(spec.cuda_sources)} if spec.cuda_sources else {}
