"""compute-sanitizer's options, and the findings in its report.

The script shares a process with the tool's library, so only numbers, names and known words are taken over.
"""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from kerneljudge.diagnosis import Finding, FindingKind
from worker.build.bundle import Bundle
from worker.diagnose.kernels import script_line, short_name
from worker.diagnose.tool_run import Command
from worker.diagnose.tools import Tool

Check = Literal["memcheck", "racecheck"]

_PADDING_BYTES = 1 << 20
"""Without a gap after each tensor, a read past its end lands in the next one and goes unseen."""
_OPTIONS: dict[Check, tuple[str, ...]] = {
    "memcheck": ("--padding", str(_PADDING_BYTES), "--report-api-errors", "no"),
    "racecheck": ("--racecheck-report", "hazard"),
}
_MAX_FINDINGS = 3
_MAX_LINE = 2000

_XYZ = r"\((\d{1,10},\d{1,10},\d{1,10})\)"
_FRAME = re.compile(r"(?:\bat |Device Frame: ?)(.+?)\+0x\w+(?: in (?:\S*/)?(\S+):(\d{1,9}))?$", re.MULTILINE)
_THREAD = re.compile(rf"by thread {_XYZ} in block {_XYZ}")
_ACCESS = re.compile(r"Invalid __(global|shared|local)__ (read|write|atomic) of size (\d{1,4}) bytes")
_NEAREST = re.compile(
    r"(?:Address|Access to|Access at) 0x([\da-f]{1,16}) .*\n"
    r".* nearest allocation at 0x([\da-f]{1,16}) of size ([\d,]{1,26})"
)
_HAZARD = re.compile(rf"Potential (?:RAW|WAR|WAW) hazard detected at __shared__ \w+ in block {_XYZ}")
_RACER = re.compile(rf"(Read|Write) Thread {_XYZ} ")
_VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}
_OTHER_FAULTS = (
    "illegal instruction",
    "stack overflow",
    "trace/breakpoint trap",
    "out-of-range shared or local address",
    "misaligned shared or local address",
    "invalid address space",
)


class _Place(NamedTuple):
    kernel: str
    line: int | None


def command(tool: Tool, check: Check, own_kernels: str) -> Command:
    options = ["--tool", check, *_OPTIONS[check], "--show-backtrace", "device", "--print-limit", "20"]
    options += ["--kernel-name", f"regex={own_kernels}"]
    # torch's allocator would put many tensors into one allocation.
    return Command(tool, options, {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"})


def read_findings(report: str, bundle: Bundle, inputs: Mapping[int, str]) -> list[Finding]:
    """One for each faulty line. `inputs` are the names of forward's tensors, by address."""
    findings: dict[object, Finding] = {}
    for record in _records(report):
        if finding := _race(record, bundle) or _fault(record, bundle, inputs):
            lines = frozenset((finding.line, finding.other_line))
            findings.setdefault((finding.kind, finding.kernel, lines), finding)
    return list(findings.values())[:_MAX_FINDINGS]


def finished_cleanly(report: str) -> bool:
    """Whether the call ran to its end with every access checked."""
    return bool(re.search(r"SUMMARY: 0 ", report)) and not re.search(r"Error:|returned an error", report)


def _records(report: str) -> list[str]:
    """Those that are whole: the tool may still be writing the last."""
    lines = (line[:_MAX_LINE].removeprefix("=========").rstrip() for line in report.split("\n")[:2000])
    return "\n".join(lines).split("\n\n")[:-1][:100]


def _place(text: str, bundle: Bundle) -> _Place:
    """The innermost frame that is the script's. The outermost is the kernel."""
    frames = _FRAME.findall(text)
    kernel = short_name(frames[-1][0]) if frames else ""
    lines = (script_line(bundle, kernel, file, int(line)) for _, file, line in frames[:8] if line)
    return _Place(kernel or "a kernel", next(filter(None, lines), None))


def _fault(record: str, bundle: Bundle, inputs: Mapping[int, str]) -> Finding | None:
    if not (who := _THREAD.search(record)):
        return None
    place, thread, block = _place(record, bundle), _numbers(who[1]), _numbers(who[2])
    kind: FindingKind = "other"
    did = f"met this fault: {next((each for each in _OTHER_FAULTS if each in record.lower()), 'unknown')}"
    if access := _ACCESS.search(record):
        space, verb, size = access.groups()
        did = f"{_VERBS[verb]} {size} bytes of {space} memory"
        if "is misaligned" in record:
            kind, did = "misaligned", f"{did} at an address that is not a multiple of {size}"
        else:
            kind, did = "out_of_bounds", f"{did} out of bounds{_distance(record, inputs)}"
    message = f"In {place.kernel}, thread {tuple(thread)} of block {tuple(block)} {did}."
    return Finding(kind=kind, **place._asdict(), thread=thread, block=block, message=message)


def _distance(record: str, inputs: Mapping[int, str]) -> str:
    if not (nearest := _NEAREST.search(record)):
        return ""
    address, start, size = int(nearest[1], 16), int(nearest[2], 16), int(nearest[3].replace(",", "") or 0)
    if address < _PADDING_BYTES:
        return ", through a null pointer"
    tensor = inputs.get(start, f"an allocation of {size:,} bytes")
    if not -_PADDING_BYTES < address - start < size + _PADDING_BYTES:
        return ", far from any tensor"
    if address < start:
        return f", {start - address:,} bytes before the start of {tensor}"
    beyond = address - start - size
    return f", {beyond:,} bytes past the end of {tensor}" if beyond > 0 else f", at the end of {tensor}"


def _race(record: str, bundle: Bundle) -> Finding | None:
    hazard, parts = _HAZARD.search(record), _RACER.split(record)[1:]
    if not hazard or len(parts) != 6:
        return None
    block, threads = _numbers(hazard[1]), [_numbers(each) for each in parts[1::3]]
    first, second = places = [_place(each, bundle) for each in parts[2::3]]
    accesses = [
        f"thread {tuple(thread)} {verb.lower()}s it{f' at line {place.line}' if place.line else ''}"
        for verb, thread, place in zip(parts[0::3], threads, places, strict=True)
    ]
    # The first pairs found often share a warp though others do not, so __syncwarp() is never the advice.
    return Finding(
        kind="race",
        **first._asdict(),
        thread=threads[0],
        block=block,
        other_line=second.line,
        other_thread=threads[1],
        message=f"In {first.kernel}, block {tuple(block)} has a race on a place in shared memory: "
        f"{accesses[0]} and {accesses[1]}, with no barrier such as __syncthreads() between them.",
    )


def _numbers(text: str) -> list[int]:
    return [int(each) for each in text.split(",")]
