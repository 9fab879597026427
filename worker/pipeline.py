"""The two stages that every submission passes through, for `grade` and the service alike."""

import logging
from dataclasses import replace
from typing import Any

from kerneljudge.extract import NoScript, extract_script
from kerneljudge.request import DeviceKind, GradeRequest
from kerneljudge.result import Result, Verdict
from problems import UnknownProblem, get_matmul
from worker.build.builder import Builder
from worker.build.bundle import Bundle
from worker.execute import results
from worker.execute.executor import DeviceExecutor, DeviceUnhealthy, JudgeFault

logger = logging.getLogger(__name__)


def build_stage(
    builder: Builder, request: GradeRequest, arch: str, device_kind: DeviceKind, resume: Bundle | None = None
) -> Result | Bundle:
    """A Bundle is ready to run. A Result is final, unless it is an internal error."""
    try:
        get_matmul(request.problem)
        script = resume.script if resume else extract_script(request.code)
    except (NoScript, UnknownProblem) as error:
        return _result(request, None, verdict=Verdict.INVALID, message=str(error))
    try:
        bundle = builder.build(script, arch, repair=request.repair, resume=resume, device=device_kind)
    except Exception as error:
        logger.exception("The build stage failed")
        return _our_fault(request, Bundle(script, arch), f"{type(error).__name__}: {error}")
    if failure := bundle.failure:
        return _result(
            request, bundle, verdict=failure.verdict, message=failure.message, diagnostics=failure.diagnostics
        )
    if bundle.needs_gpu and device_kind == "cpu":
        message = "Built but not run: the script needs a GPU, and the device is the CPU."
        return _result(request, bundle, verdict=Verdict.COMPILED, message=message)
    return bundle


def run_stage(executor: DeviceExecutor, request: GradeRequest, bundle: Bundle) -> Result | Bundle:
    """A Bundle has to be built further and run again. Raises DeviceUnhealthy, which is nobody's verdict."""
    try:
        run = executor.run(request, bundle)
    except DeviceUnhealthy:
        raise
    except JudgeFault as fault:
        return _our_fault(request, bundle, str(fault))
    except Exception as error:
        logger.exception("The run stage failed")
        return _our_fault(request, bundle, f"{type(error).__name__}: {error}")

    report = run.report
    earlier = bundle.stage_seconds
    seconds = {stage: earlier.get(stage, 0.0) + spent for stage, spent in report.seconds.items()}
    bundle = replace(bundle, stage_seconds=earlier | seconds)
    if run.wanted:
        return bundle.with_wanted(run.wanted)
    if report.measurement and run.class_baseline and run.fp32_baseline:
        fields = results.of_success(
            request, bundle, report.measurement, run.class_baseline, run.fp32_baseline
        )
    else:
        assert report.failure
        fields = results.of_failure(report.failure, bundle)
    device = executor.device
    return _result(
        request,
        bundle,
        run.log,
        device=device.kind,
        hardware=device.name,
        conditions=report.conditions,
        **fields,
    )


def _our_fault(request: GradeRequest, bundle: Bundle, cause: str) -> Result:
    return _result(request, bundle, verdict=Verdict.INTERNAL_ERROR, message=f"The judge failed: {cause}")


def _result(request: GradeRequest, bundle: Bundle | None, run_log: str = "", **fields: Any) -> Result:
    if bundle:
        fields |= {
            "script": bundle.script,
            "builds": bundle.builds,
            "repairs": bundle.repairs,
            "toolchain": bundle.toolchain,
            "stage_seconds": {stage: round(seconds, 4) for stage, seconds in bundle.stage_seconds.items()},
            "logs": {stage: log for stage, log in (("build", bundle.log), ("run", run_log)) if log},
        }
    return Result(problem=request.problem, size=request.size, **fields)
