"""Compiles one extension by the fast or the stock path, through the cache."""

import re
from dataclasses import replace

from worker.build.artifact import Artifact, Interrupted
from worker.build.assets import ToolchainAssets
from worker.build.cache import cache_key
from worker.build.diagnostics import CompileError
from worker.build.fast.compatibility import NeedsStockBuild
from worker.build.fast.compile import build_fast
from worker.build.flags import aimed_at, oldest_standard, refused_standard
from worker.build.sandboxes import MachineLacks
from worker.build.stock import build_stock
from worker.build.tvm_ffi import build_tvm_ffi
from worker.extension import ExtensionSpec


def compile_extension(assets: ToolchainAssets, spec: ExtensionSpec, arch: str) -> tuple[Artifact, bool]:
    """The outcome, and whether it came from the cache. Raises SetUpFailed for a fault of ours."""
    if missing := assets.toolchain.missing(cuda=spec.uses_cuda):
        raise MachineLacks(missing)
    spec = aimed_at(spec, arch)
    if error := _plain_refusal(assets, spec):
        return Artifact("fast", "The arguments alone show the error.", [CompileError(error)]), False
    # Flags reach a shell, so what a build leaves is stored under all its arguments and serves no others.
    key = cache_key(
        assets.identity, assets.toolchain.libraries, assets.version, assets.settings.fast_build, spec.digest
    )
    try:
        stored, cached = assets.cache.get_or_make(key, lambda: _compile(assets, spec).to_bytes())
    except Interrupted as interrupted:
        return interrupted.artifact, False
    return Artifact.from_bytes(stored), cached


def _plain_refusal(assets: ToolchainAssets, spec: ExtensionSpec) -> str | None:
    needs_identifier = spec.is_python_module and spec.functions is not None
    if not re.fullmatch(r"\w{1,200}" if needs_identifier else r"\w[\w.+-]{0,199}", spec.name, re.ASCII):
        return f"name={spec.name[:80]!r} cannot name a module: use only letters, digits and underscores"
    toolchain = assets.toolchain
    if assets.settings.fast_build and (flag := refused_standard(spec, toolchain.torch_dir)):
        oldest = oldest_standard(toolchain.torch_dir)
        return f"{flag} is too old: the headers of torch {toolchain.torch_version} need C++{oldest} or later"
    return None


def _compile(assets: ToolchainAssets, spec: ExtensionSpec) -> Artifact:
    if spec.binding == "tvm_ffi":
        return build_tvm_ffi(assets, spec)
    if not assets.settings.fast_build:
        return build_stock(assets, spec, "The fast path is switched off.")
    try:
        built = build_fast(assets, spec)
    except NeedsStockBuild as cause:
        return build_stock(
            assets, spec, f"The fast path does not cover it: {_in_torchs_words(str(cause)).rstrip('.')}."
        )
    errors = [replace(error, message=_in_torchs_words(error.message)) for error in built.errors]
    return replace(built, errors=errors, log=_in_torchs_words(built.log))


def _in_torchs_words(text: str) -> str:
    return re.sub(r"kerneljudge_\w+::", "", text).replace("kj_fill_", "pybind11_init_")
