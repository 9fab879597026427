"""Drops the flags that suit only an older toolchain or another GPU."""

import re
from collections.abc import Callable
from dataclasses import replace

from worker.build.flags import CODE, STANDARD, TARGET, gencode_flags, oldest_standard, year_of
from worker.build.toolchain import Toolchain
from worker.extension import ExtensionSpec


def repaired(spec: ExtensionSpec, arch: str, toolchain: Toolchain) -> tuple[ExtensionSpec, list[str]]:
    """The spec without those flags, and what was dropped, as in "-std=c++14 from extra_cflags"."""
    dropped: list[str] = []

    def without(
        argument: str, pattern: re.Pattern[str], unusable: Callable[[re.Match[str]], bool]
    ) -> ExtensionSpec:
        text = " ".join(flag.strip() for flag in getattr(spec, argument))
        gone = [match[0] for match in pattern.finditer(text) if unusable(match)]
        dropped.extend(f"{flag[:80]} from {argument}" for flag in gone)
        # A flag and its value may be one item or two, so the list is cut anew before each dash.
        kept = re.split(
            r" +(?=-)", pattern.sub(lambda match: "" if match[0] in gone else match[0], text).strip()
        )
        return replace(spec, **{argument: tuple(filter(None, kept))}) if gone else spec  # type: ignore[arg-type]

    for argument in ("extra_cflags", "extra_cuda_cflags") if spec.uses_cuda else ("extra_cflags",):
        spec = without(
            argument, STANDARD, lambda match: year_of(match) < oldest_standard(toolchain.torch_dir)
        )
    if not (spec.uses_cuda and toolchain.cuda):
        return spec, dropped

    known = set(toolchain.cuda.architectures)
    spec = without("extra_cuda_cflags", TARGET, lambda match: not _compiles(match[0], known))
    targets = TARGET.findall(" ".join(spec.extra_cuda_cflags))
    # Beside -code, -arch names only the language to compile.
    emitted = [flag for flag in targets if "code" in flag] if any(map(CODE.match, targets)) else targets
    if not any(_runs(flag, arch) for flag in emitted):
        spec = without("extra_cuda_cflags", TARGET, lambda match: True)
    listed = gencode_flags(spec.arch_list or "")
    if listed and not any("arch" in flag for flag in spec.extra_cuda_cflags):
        usable = all(_compiles(flag, known) for flag in listed) and any(_runs(flag, arch) for flag in listed)
        if not usable:
            dropped.append(f"TORCH_CUDA_ARCH_LIST={(spec.arch_list or '')[:80]} from the environment")
            spec = replace(spec, arch_list=None)
    return spec, dropped


def hint(dropped: list[str]) -> str | None:
    return f"The repair option (--repair) would drop {' and '.join(dropped)}." if dropped else None


def _compiles(flag: str, known: set[str]) -> bool:
    return set(re.findall(r"(?:sm|compute)_(\d+)", flag)) <= known


def _runs(flag: str, arch: str) -> bool:
    """Machine code runs within its major version, PTX on any later GPU, and code marked `a` on one alone."""
    gpu = int(arch.rstrip("a").replace(".", ""))
    is_arch = flag.startswith(("-arch", "--gpu-architecture"))
    targets = re.findall(r"(sm|compute)_(\d{1,4})([af]?)", flag.rpartition("code=")[2])
    for kind, number, suffix in targets:
        portable = (is_arch or kind == "compute") and not suffix
        if int(number) == gpu or (
            int(number) < gpu and suffix != "a" and (portable or int(number) // 10 == gpu // 10)
        ):
            return True
    return not targets
