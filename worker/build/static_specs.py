"""The trusted side of reading a script. Python's own compiler can take gigabytes, so a sandbox runs it."""

from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from kerneljudge.result import Verdict
from worker.build.artifact import limit_verdict
from worker.build.bundle import BuildFailure
from worker.build.sandboxes import BuildSandboxes
from worker.extension import MAX_EXTENSIONS, MAX_SPEC_BYTES, SCRIPT_FILE, ExtensionSpec
from worker.sandbox import SandboxFailed, read_untrusted, scratch_folder

REPORT_FILE = "report.json"
MAX_REPORT_BYTES = (MAX_EXTENSIONS + 2) * MAX_SPEC_BYTES
NO_MODEL = BuildFailure(Verdict.INVALID, "The script defines no class ModelNew.")

_READER = "worker.build.sandboxed.reading:read"
_MEMORY_BYTES = 1 << 30


@dataclass(frozen=True)
class StaticSpecs:
    failure: BuildFailure | None = None
    specs: list[ExtensionSpec] | None = None
    """Every call of load_inline, none of them inside a try. None if only running the script can tell."""
    needs_gpu: bool = False
    """It imports a language that compiles only for GPUs."""


REPORT = TypeAdapter(StaticSpecs)


def static_specs(sandboxes: BuildSandboxes, script: str) -> StaticSpecs:
    with scratch_folder(sandboxes.settings) as folder:
        (folder / SCRIPT_FILE).write_bytes(script.encode(errors="surrogatepass"))
        policy = sandboxes.policy(folder, sandboxes.settings.load_seconds)
        limits = replace(policy.limits, memory_bytes=min(policy.limits.memory_bytes, _MEMORY_BYTES))
        # It takes milliseconds, and a script that builds nothing should not wait behind compilers.
        policy = replace(policy, limits=limits, nice=0, pauses_for=None, library_free=False)
        ended = sandboxes.launcher(warm=False).start(policy, entry=_READER).wait()
        if ended.limit:
            message = f"Compiling the script's Python went past its limit of {limits.describe(ended.limit)}."
            return StaticSpecs(BuildFailure(limit_verdict(ended.limit, Verdict.COMPILE_ERROR), message))
        if ended.code != 0:
            raise SandboxFailed(f"Reading the script {ended.describe()}. {ended.last_words}".strip())
        return REPORT.validate_json(read_untrusted(folder / REPORT_FILE, MAX_REPORT_BYTES))
