"""What compiling one extension leaves, and the last step that both build paths share."""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import TypeAdapter

from kerneljudge.result import KernelResources, Verdict
from worker.build.diagnostics import CompileError, read_errors, read_kernels
from worker.build.fast.declarations import Declared, scan
from worker.build.sandboxes import BuildDir, MachineLacks
from worker.extension import ExtensionSpec
from worker.sandbox import Limits, read_untrusted
from worker.sandbox.policy import Resource
from worker.sandbox.usage import kills_for_memory

BuildPath = Literal["fast", "stock"]
RESOURCE_FLAG = "--resource-usage"
LINE_FLAG = "-lineinfo"
"""Lets compute-sanitizer name a line. The machine code is the same with it."""

BYTES_PER_BUILD = 4 << 30
"""A stock build's two compilers need about this much together."""
MAX_LIBRARY_BYTES = 64 << 20
_MAX_LOG_BYTES = 8 << 20
_KEPT_LOG_CHARACTERS = 20_000
_MACHINE_TROUBLE = re.compile(
    r"signal terminated program|(?:died due to|terminated with) signal|^(?:Killed|Terminated)$"
    r"|No space left|out of memory|Cannot allocate|cannot fork",
    re.MULTILINE,
)

# Compilers keep running when the log is full, so that only the limits stop them.
_BUILD = f"""cd build
{{ ninja -j 3 2>&1; echo $? > ../status; }} | c++filt |
  {{ head -c {_MAX_LOG_BYTES} > ../log; cat > /dev/null; }}
nm -DuC "./$1.so" > ../undefined 2> /dev/null
exit "$(cat ../status)"
"""


@dataclass(frozen=True)
class Artifact:
    path: BuildPath
    reason: str
    errors: list[CompileError] = field(default_factory=list)
    log: str = ""
    kernels: list[KernelResources] = field(default_factory=list)
    verdict: Verdict = Verdict.COMPILE_ERROR
    """What its errors amount to, if it has any."""
    library: bytes = field(default=b"", repr=False)

    def to_bytes(self) -> bytes:
        return json.dumps(_ADAPTER.dump_python(self, exclude={"library"})).encode() + b"\n" + self.library

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        description, _, library = data.partition(b"\n")
        return replace(_ADAPTER.validate_json(description), library=library)  # type: ignore[return-value]


_ADAPTER = TypeAdapter(Artifact)


class Interrupted(Exception):
    """The build met a limit. Another day it might not, so this outcome is never cached."""

    def __init__(self, artifact: Artifact) -> None:
        super().__init__(artifact.errors[0].message)
        self.artifact = artifact


class Killed(Interrupted):
    """A compiler ended without blaming the sources. The host may have done that, or the script's flags."""


def again_if_killed(build: Callable[[], Artifact]) -> Artifact:
    """What the host did is unlikely to happen twice. What the script did will."""
    try:
        return build()
    except Killed:
        return build()


def limit_verdict(limit: Resource, otherwise: Verdict) -> Verdict:
    return {"time": Verdict.TIMEOUT, "memory": Verdict.OUT_OF_MEMORY}.get(limit, otherwise)


class Step(NamedTuple):
    output: str
    inputs: list[str]
    command: list[str]


def ninja_file(steps: Sequence[Step]) -> str:
    lines = ["rule run", "  command = $line -o $out", "  description = $out"]
    for output, inputs, command in steps:
        lines += [
            f"build {output}: run {' '.join(inputs)}",
            f"  line = {shlex.join(command).replace('$', '$$')}",
        ]
    return "\n".join(lines) + "\n"


def run_ninja(
    build_dir: BuildDir, spec: ExtensionSpec, start: Artifact, readable: Sequence[Path] = ()
) -> Artifact:
    """Builds build/build.ninja. A script's flags may run anything there, so all that is read is a claim."""
    settings = build_dir.sandboxes.settings
    earlier_kills = kills_for_memory()
    ended = build_dir.run(["/bin/sh", "-c", _BUILD, "sh", spec.name], settings.build_seconds, readable)
    log = (
        _text(build_dir, "log").replace(f"{build_dir.folder}/build/", "").replace(f"{build_dir.folder}/", "")
    )
    # ninja repeats each failed command, which holds nothing that the script's author does not know.
    log = re.sub(r"^(?:FAILED: .*\n.*|\[\d+/\d+\] .*|ninja: build stopped.*)\n", "", log, flags=re.MULTILINE)
    done = replace(start, log=log[:_KEPT_LOG_CHARACTERS], kernels=read_kernels(log))
    if ended.limit:
        limit = Limits.of(settings, settings.build_seconds).describe(ended.limit)
        error = CompileError(f"the build went past its limit of {limit}")
        raise Interrupted(
            replace(done, errors=[error], verdict=limit_verdict(ended.limit, Verdict.COMPILE_ERROR))
        )
    if ended.code != 0:
        errors = read_errors(log)
        last_words = (log.strip() or f"the build {ended.describe()}").splitlines()[-1][:300]
        failed = replace(done, errors=errors or [CompileError(last_words)])
        if not errors or _MACHINE_TROUBLE.search(log):
            if kills_for_memory() > earlier_kills and ended.peak_bytes < BYTES_PER_BUILD:
                raise MachineLacks("The machine ran out of memory during the build.")
            raise Killed(failed)
        return failed
    if errors := _undefined_functions(spec, _text(build_dir, "undefined")):
        return replace(done, errors=errors)
    try:
        return replace(
            done, library=read_untrusted(build_dir.folder / "build" / f"{spec.name}.so", MAX_LIBRARY_BYTES)
        )
    except OSError as error:
        cause = error.strerror or error
        raise Interrupted(
            replace(done, errors=[CompileError(f"the build left no usable library: {cause}")])
        ) from None


def _text(build_dir: BuildDir, name: str) -> str:
    try:
        return read_untrusted(build_dir.folder / name, _MAX_LOG_BYTES).decode(errors="replace")
    except OSError:
        return ""


def _undefined_functions(spec: ExtensionSpec, symbols: str) -> list[CompileError]:
    """The linker lets these pass, and load_inline then fails as it imports the library."""
    undefined = set(
        re.findall(r"^ +U (\w+(?=\()|(?!TVM|_?Py|cu(?:da|blas|dnn)?[A-Z])\w+$)", symbols, re.MULTILINE)
    )
    names = [name for name, _ in spec.functions or ()]
    if spec.binding:
        code = re.sub(r"//.*", "", "".join(spec.cpp_sources))
        names = [each.name for each in scan(code) if isinstance(each, Declared)]
    linkage = " and linkage" if spec.binding else ""
    return [
        CompileError(f"'{name}' is declared but never defined with the same parameters{linkage}")
        for name in names
        if name in undefined
    ][:1]
