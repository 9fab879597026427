"""The fast path: torch's own flags, with the thin headers and the bridge in place of torch's headers."""

import shlex
from dataclasses import replace

from kerneljudge.result import Verdict
from worker.build.artifact import LINE_FLAG, RESOURCE_FLAG, Artifact, Interrupted, again_if_killed, run_ninja
from worker.build.assets import THIN_DIR, ToolchainAssets
from worker.build.fast.compatibility import NeedsStockBuild, ThinSource, check_thin_compatible
from worker.build.fast.error_triage import is_the_scripts_own
from worker.build.fast.operators import declare_operators
from worker.build.flags import defined_by_flags, unusual_flag, words
from worker.build.sandboxes import SetUpFailed
from worker.build.torch_flags import DEVICE_UNIT, HOST_UNIT
from worker.extension import BRIDGE_FILE, ExtensionSpec


def build_fast(assets: ToolchainAssets, spec: ExtensionSpec) -> Artifact:
    """Raises NeedsStockBuild when only a stock build can tell."""
    _check_arguments(spec)
    units = assets.torch_flags().units(spec)
    try:
        assets.prepare_fast_path(units)
    except SetUpFailed as error:
        raise NeedsStockBuild(f"its set-up failed: {error}") from error
    sources = {unit: _check_source(assets, spec, unit, text) for unit, text in units.items()}

    files: dict[str, str | bytes] = {
        "build.ninja": _ninja_file(assets, spec, list(units)),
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
    own = [error for error in built.errors if is_the_scripts_own(error, sources)]
    if not any(error in own for error in firsts.values()):
        raise NeedsStockBuild(f"against the thin headers, {built.errors[0].message[:200]}")
    return replace(
        built,
        errors=[error for error in own if firsts[error.unit] in own],
        reason="The error does not depend on torch's headers.",
    )


def _check_arguments(spec: ExtensionSpec) -> None:
    if spec.separate_files:
        raise NeedsStockBuild(
            "its files are more than one of a kind, or do not all begin with torch/extension.h"
        )
    if spec.no_implicit_headers or not spec.is_python_module or spec.sycl_sources or spec.with_sycl:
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


def _ninja_file(assets: ToolchainAssets, spec: ExtensionSpec, units: list[str]) -> str:
    includes = [*(f"-I{path}" for path in words(spec.extra_include_paths)), "-isystem", str(THIN_DIR)]
    steps: list[tuple[str, list[str], list[str]]] = []
    for unit in units:
        command = assets.compile_command(spec, unit, *includes)
        command += [RESOURCE_FLAG, LINE_FLAG] if unit == DEVICE_UNIT else []
        steps.append((f"{unit}.o", [], [*command, "-include", f"{unit}.h", "-c", unit]))
    # The bridge brings torch's libraries when it is loaded, and reading their symbols would slow the link.
    libraries = [
        flag for flag in assets.torch_flags().base(spec).link if not flag.startswith(("-ltorch", "-lc10"))
    ]
    objects = [output for output, _, _ in steps]
    link = [str(assets.toolchain.cxx), *objects, *words(spec.extra_ldflags), *libraries]
    steps.append((f"{spec.name}.so", objects, [*link, "-Wl,--no-as-needed", BRIDGE_FILE]))
    lines = ["rule run", "  command = $line -o $out", "  description = $out"]
    for output, inputs, command in steps:
        lines += [
            f"build {output}: run {' '.join(inputs)}",
            f"  line = {shlex.join(command).replace('$', '$$')}",
        ]
    return "\n".join(lines) + "\n"
