"""The trusted side of tracing: runs a script in a sandbox of its own and checks what it reports."""

import json
from dataclasses import dataclass, field, replace

from kerneljudge.request import DeviceKind
from kerneljudge.result import Verdict
from worker.build.artifact import limit_verdict
from worker.build.bundle import BuildFailure, Bundle
from worker.build.sandboxes import BuildSandboxes
from worker.build.static_specs import MAX_REPORT_BYTES, NO_MODEL, REPORT_FILE
from worker.extension import MAX_EXTENSIONS, ExtensionSpec
from worker.sandbox import read_untrusted, scratch_folder


@dataclass(frozen=True)
class TracedSpecs:
    missing: list[ExtensionSpec] = field(default_factory=list)
    """The extensions that the script asked for and the bundle lacks."""
    failure: BuildFailure | None = None


def trace_specs(sandboxes: BuildSandboxes, bundle: Bundle, device: DeviceKind) -> TracedSpecs:
    with scratch_folder(sandboxes.settings) as folder:
        replace(bundle, libraries={}).unpack(folder)
        arch = bundle.arch if device == "cuda" else ""
        policy = sandboxes.policy(folder, sandboxes.settings.load_seconds, KERNELJUDGE_ARCH=arch)
        # The script is timed against the same limit as in the run stage, so it gets the same priority.
        sandbox = sandboxes.launcher(warm=True).start(
            replace(policy, nice=0), entry="worker.build.sandboxed.tracing:trace"
        )
        if limit := sandbox.wait().limit:
            message = f"Loading the script went past its limit of {policy.limits.describe(limit)}."
            return TracedSpecs(failure=BuildFailure(limit_verdict(limit, Verdict.RUNTIME_ERROR), message))
        try:
            report = json.loads(read_untrusted(folder / REPORT_FILE, MAX_REPORT_BYTES))
            missing = [ExtensionSpec.from_json(spec) for spec in report["missing"][: MAX_EXTENSIONS + 1]]
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            # It crashed or garbled its report. The run stage will meet that and word it.
            return TracedSpecs()
    if report.get("no_model"):
        return TracedSpecs(failure=NO_MODEL)
    return TracedSpecs(missing, bundle.failure_of(str(report.get("uncaught"))))
