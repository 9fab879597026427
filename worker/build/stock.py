"""The stock path: the installed torch's own load_inline, with its main header precompiled where that pays."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from kerneljudge.result import Verdict
from worker.build.artifact import LINE_FLAG, RESOURCE_FLAG, Artifact, Interrupted, again_if_killed, run_ninja
from worker.build.assets import ToolchainAssets
from worker.build.cache import cache_key
from worker.build.diagnostics import CompileError
from worker.build.flags import unusual_flag, words
from worker.build.sandboxes import SetUpFailed
from worker.build.torch_flags import HOST_UNIT, write_ninja_files
from worker.extension import ExtensionSpec

BUILDS_BEFORE_PRECOMPILING = 3
"""Precompiling takes as long as two builds, so it waits until the same flags have come this often."""
_PRECOMPILED_BYTES = 700 << 20
_SHARED_FLAGS = re.compile(r"-O[0-3]|-std=c\+\+\d\d|-fopenmp")
_FORWARD = "#pragma GCC system_header\n#include_next <torch/extension.h>\n"


def build_stock(assets: ToolchainAssets, spec: ExtensionSpec, reason: str) -> Artifact:
    return with_control(assets, spec, lambda: _build(assets, spec, Artifact("stock", reason)))


def with_control(assets: ToolchainAssets, spec: ExtensionSpec, build: Callable[[], Artifact]) -> Artifact:
    """A failure that points at no line of the sources is the script's only if a trivial source compiles."""
    try:
        built = again_if_killed(build)
    except Interrupted as interrupted:
        if interrupted.artifact.verdict == Verdict.COMPILE_ERROR:
            assets.check_compilers(cuda=spec.uses_cuda)
        raise
    if built.errors and (built.errors[0].in_header or built.errors[0].unit is None):
        assets.check_compilers(cuda=spec.uses_cuda)
    return built


def _build(assets: ToolchainAssets, spec: ExtensionSpec, start: Artifact) -> Artifact:
    precompiled = _precompiled_header(assets, spec)
    paths = tuple(
        f"own/{path}" if re.fullmatch(r"include\d+", path) else path for path in spec.extra_include_paths
    )
    asked = replace(
        spec, extra_cuda_cflags=(RESOURCE_FLAG, LINE_FLAG, *spec.extra_cuda_cflags), extra_include_paths=paths
    )
    with assets.sandboxes.build_dir(assets.link_files(spec)) as build_dir:
        try:
            build_dir.write({f"own/{path}": text for path, text in spec.headers})
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            return replace(start, errors=[CompileError("a header has the name of a folder")])
        if precompiled:
            build_dir.write({"precompiled/torch/extension.h": _FORWARD})
            build_dir.link("precompiled/torch/extension.h.gch", precompiled)
            flags = ("-Winvalid-pch", *spec.extra_cflags)
            asked = replace(asked, extra_cflags=flags, extra_include_paths=(*paths, "precompiled"))
            start = replace(start, reason=f"{start.reason} torch's header was precompiled.")
        for refusal in write_ninja_files(build_dir, {"build": asked}).values():
            return replace(start, errors=[CompileError(refusal)])
        return run_ninja(build_dir, spec, start, [precompiled] if precompiled else [])


def _precompiled_header(assets: ToolchainAssets, spec: ExtensionSpec) -> Path | None:
    """Made from our own few flags and never from a script's text, because other builds share it."""
    flags = tuple(words(spec.extra_cflags))
    if (
        (spec.no_implicit_headers and not spec.binding)
        or spec.headers
        or unusual_flag(spec)
        or assets.cache.max_bytes < 2 * _PRECOMPILED_BYTES
    ):
        return None
    if len(flags) > 3 or not all(map(_SHARED_FLAGS.fullmatch, flags)):
        return None
    sample = ExtensionSpec("precompiled", extra_cflags=flags, with_cuda=spec.uses_cuda)
    key = cache_key(assets.identity, "precompiled header", sample)
    # While another build makes it, this one goes without.
    with contextlib.suppress(BlockingIOError, SetUpFailed), assets.cache.lock(key, wait=False):
        if not assets.cache.path(key) and _count_use(assets, key) > BUILDS_BEFORE_PRECOMPILING:
            assets.cache.store(f"{key}.uses", b"")
            # The first flag names the extension, and this header serves many.
            compiler, _, *shared = assets.compile_command(sample, HOST_UNIT)
            command = [compiler, *shared, "-x", "c++-header", "all.h"]
            with assets.sandboxes.build_dir({"all.h": "#include <torch/extension.h>\n"}) as build_dir:
                assets.cache.store(key, build_dir.set_up("Precompiling torch's header", command, "all.h.gch"))
    return assets.cache.path(key)


def _count_use(assets: ToolchainAssets, key: str) -> int:
    tally = assets.cache.path(f"{key}.uses")
    uses = 1 + (tally.stat().st_size if tally else 0)
    assets.cache.store(f"{key}.uses", b"|" * uses)
    return uses
