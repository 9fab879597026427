"""The fast path: torch's own flags, with the thin headers and the bridge in place of torch's headers."""

from dataclasses import replace

from kerneljudge.result import Verdict
from worker.build.artifact import (
    LINE_FLAG,
    RESOURCE_FLAG,
    Artifact,
    Interrupted,
    Step,
    again_if_killed,
    ninja_file,
    run_ninja,
)
from worker.build.assets import THIN_DIR, ToolchainAssets
from worker.build.fast.compatibility import NeedsStockBuild, ThinSource, check_thin_compatible, includes_torch
from worker.build.fast.error_triage import is_the_scripts_own
from worker.build.fast.operators import declare_operators
from worker.build.flags import defined_by_flags, unusual_flag, words
from worker.build.sandboxes import SetUpFailed
from worker.build.torch_flags import DEVICE_UNIT, HOST_UNIT
from worker.extension import BEGINS_WITH_TORCH, BRIDGE_FILE, ExtensionSpec


def build_fast(assets: ToolchainAssets, spec: ExtensionSpec) -> Artifact:
    """Raises NeedsStockBuild when only a stock build can tell."""
    _check_arguments(spec)
    units = assets.torch_flags().units(spec)
    # Such a file compiles exactly as in a stock build.
    plain = {DEVICE_UNIT} & units.keys() if spec.separate_files else set()
    if any(includes_torch(units[unit], assets.torch_dirs) for unit in plain):
        raise NeedsStockBuild(
            "its CUDA file includes torch's headers, but does not begin with torch/extension.h"
        )
    thin = [unit for unit in units if unit not in plain]
    try:
        assets.prepare_fast_path(thin)
    except SetUpFailed as error:
        raise NeedsStockBuild(f"its set-up failed: {error}") from error
    sources = {unit: _check_source(assets, spec, unit, units[unit]) for unit in thin}

    files: dict[str, str | bytes] = {
        "build.ninja": ninja_file(_steps(assets, spec, list(units), plain)),
        BRIDGE_FILE: assets.bridge(),
        **units,
    }
    for unit, source in sources.items():
        operators = declare_operators(source.code, assets.torch_dirs[0], source.diff.written_by_hand)
        files[f"{unit}.h"] = "".join(f"#include <{header}>\n" for header in source.headers) + operators

    def build() -> Artifact:
        with assets.sandboxes.build_dir(assets.link_files(spec)) as build_dir:
            build_dir.write({f"build/{name}": content for name, content in files.items()})
            return run_ninja(build_dir, spec, Artifact("fast", "The thin headers cover it."))

    try:
        built = again_if_killed(build)
    except Interrupted as interrupted:
        # Out of time or memory, the stock build would only fare worse.
        if interrupted.artifact.verdict != Verdict.COMPILE_ERROR:
            raise
        raise NeedsStockBuild(f"against the thin headers, {interrupted}") from None
    if not built.errors:
        return built
    # After its first error a compiler may stumble over names that only the thin headers lack.
    firsts = {error.unit: error for error in reversed(built.errors)}
    own = [error for error in built.errors if error.unit in plain or is_the_scripts_own(error, sources)]
    if not any(error in own for error in firsts.values()):
        raise NeedsStockBuild(f"against the thin headers, {built.errors[0].message[:200]}")
    return replace(
        built,
        errors=[error for error in own if firsts[error.unit] in own],
        reason="The error does not depend on torch's headers.",
    )


def _check_arguments(spec: ExtensionSpec) -> None:
    if spec.separate_files:
        if len(spec.cuda_sources) > 1 or len(spec.cpp_sources) != 1:
            raise NeedsStockBuild("it has no C++ file, or more than one file of a kind")
        if not BEGINS_WITH_TORCH.match(spec.cpp_sources[0]):
            raise NeedsStockBuild("its C++ file does not begin with torch/extension.h")
    lacks_headers = spec.no_implicit_headers and not spec.separate_files
    if lacks_headers or not spec.is_python_module or spec.sycl_sources or spec.with_sycl:
        raise NeedsStockBuild("it is not a Python module with the implicit headers")
    if spec.cuda_sources and not spec.uses_cuda:
        raise NeedsStockBuild("it has CUDA sources and with_cuda=False")
    if not (spec.name.isidentifier() and spec.name.isascii()):
        raise NeedsStockBuild("its name is not an identifier")
    if spec.headers:
        raise NeedsStockBuild("it brings headers of its own")
    if flag := unusual_flag(spec):
        raise NeedsStockBuild(f"the flag {flag} is not on its list")


def _check_source(assets: ToolchainAssets, spec: ExtensionSpec, unit: str, text: str) -> ThinSource:
    flags = words(spec.extra_cflags if unit == HOST_UNIT else spec.extra_cuda_cflags)
    return check_thin_compatible(
        text, defined_by_flags(flags) - {"NDEBUG"}, assets.header_diff(unit), assets.torch_dirs
    )


def _steps(assets: ToolchainAssets, spec: ExtensionSpec, units: list[str], plain: set[str]) -> list[Step]:
    includes = [f"-I{path}" for path in words(spec.extra_include_paths)]
    steps = []
    for unit in units:
        thin = [] if unit in plain else ["-isystem", str(THIN_DIR), "-include", f"{unit}.h"]
        command = assets.compile_command(spec, unit, *includes, *thin)
        command += [RESOURCE_FLAG, LINE_FLAG] if unit == DEVICE_UNIT else []
        steps.append(Step(f"{unit}.o", [], [*command, "-c", unit]))
    # The bridge brings torch's libraries when it is loaded, and reading their symbols would slow the link.
    libraries = [
        flag for flag in assets.torch_flags().base(spec).link if not flag.startswith(("-ltorch", "-lc10"))
    ]
    objects = [step.output for step in steps]
    link = [str(assets.toolchain.cxx), *objects, *words(spec.extra_ldflags), *libraries]
    return [*steps, Step(f"{spec.name}.so", objects, [*link, "-Wl,--no-as-needed", BRIDGE_FILE])]
