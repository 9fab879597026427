"""Reading a script's compiler flags: which are plain, and which standard and GPUs they ask for."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from worker.extension import ExtensionSpec

STANDARD = re.compile(r"--?std[= ](?:c|gnu)\+\+(\w\w)", re.ASCII)
TARGET = re.compile(r"(?:-gencode|--generate-code|-arch|--gpu-architecture|-code|--gpu-code)[= ]\S+")
CODE = re.compile(r"-code|--gpu-code")
_YEARS = {"98": -2, "03": 3, "0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23}

# Flags that mean the same with torch's headers as with the thin ones.
_DEFINE = r"-[DU]\w+(?:=[\w.+-]+)?"
_HOST = (
    r"-O(?:[0-3sg]|fast)?|-g\d?|-w|-W(?:all|extra|no-[\w-]+)|-pthread|-m(?:arch|tune)=[\w-]+"
    r"|-m(?:avx|sse|fma|f16c)[\w.]*|-f(?:PIC|openmp|openmp-simd|fast-math|unroll-loops|tree-vectorize"
    r"|no-math-errno|fp-contract=\w+|omit-frame-pointer|no-strict-aliasing)"
)
_DEVICE = (
    r"-O[0-3]|-g|-w|-lineinfo|--generate-line-info|--?use_fast_math|--?(?:expt-)?extended-lambda"
    r"|--?expt-relaxed-constexpr|--?extra-device-vectorization|--?restrict|--?maxrregcount[= ]\d+"
    r"|--?(?:ftz|prec-div|prec-sqrt|fmad)[= ](?:true|false)|(?:-Xptxas|--ptxas-options)[= ][\w=,-]+"
    r"|-arch[= ](?:sm|compute)_\d+a?|-gencode[= ]arch=compute_\d+a?,code=(?:sm|compute)_\d+a?"
    rf"|(?:-Xcompiler|--compiler-options)[= ](?:{_HOST})|(?:-t|--threads)[= ]\d|-l\w+"
)
_PLAIN = {
    "extra_cflags": re.compile(rf"(?:{_HOST}|{_DEFINE}|-l\w+|-std=(?:c|gnu)\+\+(?:1[147]|20)) "),
    "extra_cuda_cflags": re.compile(rf"(?:{_DEVICE}|{_DEFINE}|-std=c\+\+(?:1[147]|20)) "),
    "extra_ldflags": re.compile(rf"(?:{_HOST}|-l\w+|-L/[\w./-]+|-shared) "),
    "extra_include_paths": re.compile(r"/usr/local/cuda[\d.-]*/include/? "),
}


def words(flags: Iterable[str]) -> list[str]:
    return " ".join(flags).split()


def unusual_flag(spec: ExtensionSpec) -> str | None:
    """The first flag that the fast path does not know."""
    for argument, plain in _PLAIN.items():
        flags = getattr(spec, argument)
        if any(re.search(r"[^ -~]", flag.strip()) for flag in flags):
            return "with a control character"
        text, position = "".join(f"{word} " for word in words(flags)), 0
        while position < len(text):
            if not (known := plain.match(text, position)):
                return text[position:].partition(" ")[0][:80]
            position = known.end()
    if not re.fullmatch(r"(?:(?:\d+\.\d|9\.0a|1\d\.\da)(?:\+PTX)?[; ])*", f"{spec.arch_list or '9.0'};"):
        return "TORCH_CUDA_ARCH_LIST"
    return None


def defined_by_flags(flags: Iterable[str]) -> set[str]:
    return {match[1] for word in flags if (match := re.match(r"-[DU](\w+)", word))}


def gencode_flags(arch_list: str) -> list[str]:
    flags = set()
    for major, minor, ptx in re.findall(r"(\d+)\.(\da?)(\+PTX)?", arch_list):
        for code in ("sm", "compute") if ptx else ("sm",):
            flags.add(f"-gencode=arch=compute_{major}{minor},code={code}_{major}{minor}")
    return sorted(flags)


def aimed_at(spec: ExtensionSpec, arch: str) -> ExtensionSpec:
    """Names the GPU wherever torch or nvcc would have asked the machine, since a build sees none."""
    if not spec.uses_cuda:
        return spec
    # From 9.0 on, a GPU has instructions of its own, such as wgmma, which only the target marked `a` allows.
    own = f"{arch.rstrip('a')}a" if int(arch.partition(".")[0]) >= 9 else arch
    default = own if own.endswith("a") else f"{own}+PTX"
    arch_list = default if spec.arch_list in (None, "native") else spec.arch_list
    flags = _with_own_target(spec.extra_cuda_cflags, own)
    # torch takes any flag with "arch" in it, such as -march=native, for a choice of GPU.
    if any("-march" in flag for flag in flags) and not TARGET.search(" ".join(words(flags))):
        flags += tuple(gencode_flags(arch_list or ""))
    return replace(spec, extra_cuda_cflags=flags, arch_list=arch_list)


def _with_own_target(flags: tuple[str, ...], own: str) -> tuple[str, ...]:
    """nvcc reads -arch=sm_90a as asking for plain 9.0 too, where those instructions do not compile."""
    if any(CODE.match(word) for word in words(flags)):
        return flags
    names = f"native|sm_{own.replace('.', '')}" if own.endswith("a") else "native"
    # No flag that a compiler can take holds a NUL, so here it marks the gap between two items.
    this_gpu = rf"(?<![^\0 ])(?:-arch|--gpu-architecture)[= \0](?:{names})(?![^\0 ])"
    text, count = re.subn(this_gpu, gencode_flags(own)[0], "\0".join(flags))
    return tuple(text.split("\0")) if count else flags


@cache
def oldest_standard(torch_dir: Path) -> int:
    """The oldest C++ that the installed torch's headers accept, such as 17."""
    try:
        guard = re.search(
            r"__cplusplus < 20(\d\d)\d\dL\s+#\s*error", (torch_dir / "include/ATen/ATen.h").read_text()
        )
    except OSError:
        guard = None
    return int(guard[1]) if guard else 0


def year_of(standard: re.Match[str]) -> int:
    return _YEARS.get(standard[1], int(standard[1]) if standard[1].isdigit() else 99)


def refused_standard(spec: ExtensionSpec, torch_dir: Path) -> str | None:
    """The -std flag, if any, that is sure to make torch's headers stop the build."""
    if spec.no_implicit_headers:
        return None
    for flags in (spec.extra_cflags, spec.extra_cuda_cflags if spec.cuda_sources and spec.uses_cuda else ()):
        text = " ".join(words(flags))
        # The last one counts, unless a shell, a forwarding flag or torch's appended default may outrank it.
        last = next(reversed(list(STANDARD.finditer(text))), None)
        if not last or last[0] not in map(str.strip, flags) or not last[0].startswith("-std="):
            continue
        forwarded = re.search(r"(?:-X\w+|-options|-D|-U|-I) $", text[: last.start()])
        if (
            not forwarded
            and re.fullmatch(r"[\w=+,./ -]*", text)
            and year_of(last) < oldest_standard(torch_dir)
        ):
            return last[0]
    return None
