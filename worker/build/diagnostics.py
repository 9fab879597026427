"""Reads the compilers' output: their errors, and what ptxas says of each kernel."""

import re
from dataclasses import dataclass

from kerneljudge.result import KernelResources

_MAX_LINE = 2000
_MAX_MESSAGE = 500
_MAX_KERNELS = 100

_UNIT = r"(?P<unit>main\d*\.cpp|cuda\d*\.cu)"
_IN_SOURCE = re.compile(
    r"(?P<file>[^\s:(]+)(?::(?P<line>\d{1,9})(?::\d+)?|\((?P<nvcc_line>\d{1,9})\)): "
    r"(?:fatal |catastrophic )?[Ee]rror(?: #[\w-]+)?: (?P<message>.*)"
)
_FROM_TOOL = re.compile(
    r"(?P<tool>ptxas|nvcc|nvlink|cicc|cc1plus|ninja|torch|\S{0,200}?[gc]\+\+[\w.-]{0,9}|<command-line>)"
    r"(?: \S+, line \d+;|:)? (?:fatal error|error|fatal) *: (?P<message>.*)"
)
_FROM_LINKER = re.compile(
    r"(?:ld|\)): (?P<message>(?:cannot find|multiple definition|unrecognized option)[^;]*)"
)
_FROM_SHELL = re.compile(r"/bin/sh: (?:\d+: )?(?P<message>.*)")
_MENTION = re.compile(rf"{_UNIT}[:(](?P<line>\d{{1,9}})")
_INSTANTIATED_AT = re.compile(rf"at line (?P<line>\d{{1,9}}) of \S{{0,300}}?{_UNIT}")


@dataclass(frozen=True)
class CompileError:
    message: str
    unit: str | None = None
    line: int | None = None
    """Counted in the unit."""
    in_header: bool = False
    """The compiler blamed a header, and the line is the one that led there."""


def read_errors(log: str, most: int = 10) -> list[CompileError]:
    """nvcc's come first, so that the order does not depend on which compiler finished sooner."""
    lines = [line[:_MAX_LINE] for line in log.splitlines()]
    errors: list[CompileError] = []
    context = None
    for index, line in enumerate(lines):
        if len(errors) > 20 * most:
            break
        if found := _IN_SOURCE.match(line):
            errors.append(_located(found, context, lines[index + 1 : index + 60]))
        elif found := _FROM_TOOL.match(line):
            if not found["message"].startswith(("build stopped", "Ptx assembly aborted")):
                errors.append(
                    CompileError(f"{found['tool'].rpartition('/')[2]}: {found['message']}"[:_MAX_MESSAGE])
                )
        elif found := _FROM_LINKER.search(line) or _FROM_SHELL.match(line):
            errors.append(CompileError(found["message"][:_MAX_MESSAGE]))
        elif "included from" in line or line.lstrip().startswith("from ") or "required from" in line:
            context = _MENTION.search(line) or context
    ordered = sorted(errors, key=lambda error: (error.unit or "").endswith(".cpp"))
    return list(dict.fromkeys(ordered))[:most]


def _located(found: re.Match[str], context: re.Match[str] | None, following: list[str]) -> CompileError:
    message, file = found["message"][:_MAX_MESSAGE], found["file"].rpartition("/")[2]
    if re.fullmatch(_UNIT, file):
        return CompileError(message, file, int(found["line"] or found["nvcc_line"]))
    for line in following:
        if _IN_SOURCE.match(line):
            break
        if nearer := _INSTANTIATED_AT.search(line) or ("in expansion of" in line and _MENTION.search(line)):
            context = nearer
    unit, number = (context["unit"], int(context["line"])) if context else (None, None)
    return CompileError(f"{message} (in {file})", unit, number, in_header=True)


def read_kernels(log: str) -> list[KernelResources]:
    """Expects demangled names. A kernel built for several GPUs is listed once, for the last of them."""
    kernels = {}
    for report in log.split("Compiling entry function '")[1 : 10 * _MAX_KERNELS]:
        signature, registers = (
            report[:_MAX_LINE].partition("' for ")[0],
            re.search(r"Used (\d{1,9}) registers.*", report),
        )
        if registers:
            shared = re.search(r"(\d{1,9}) bytes smem", registers[0])
            spilled = re.search(r"\b(\d{1,9}) bytes spill stores", report)
            kernels[signature] = KernelResources(
                name=signature.replace("(anonymous namespace)::", "")
                .removeprefix("void ")
                .partition("(")[0][:200],
                registers=int(registers[1]),
                shared_bytes=int(shared[1]) if shared else 0,
                spill_bytes=int(spilled[1]) if spilled else 0,
            )
    return list(kernels.values())[:_MAX_KERNELS]
