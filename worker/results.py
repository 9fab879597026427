"""The way from a bundle, and its run if it had one, to a Result. Ranking is decided here."""

from dataclasses import replace

from kerneljudge.request import GradeRequest
from kerneljudge.result import Diagnostic, Implementation, Result, Verdict
from problems import get_matmul
from worker.build.bundle import Bundle
from worker.execute.executor import Success
from worker.referee.protocol import Failure, Measurement


def plain_result(request: GradeRequest | None, verdict: Verdict, message: str) -> Result:
    """With no request, for a build that names no problem."""
    problem, size = (request.problem, request.size) if request else (None, None)
    return Result(verdict=verdict, message=message, problem=problem, size=size)


def with_bundle(result: Result, bundle: Bundle) -> Result:
    result.script, result.toolchain = bundle.script, bundle.toolchain
    result.builds, result.repairs = bundle.builds, bundle.repairs
    result.stage_seconds = {stage: round(seconds, 4) for stage, seconds in bundle.stage_seconds.items()}
    result.logs = {"build": bundle.log} if bundle.log else {}
    return result


def build_result(request: GradeRequest | None, bundle: Bundle, if_compiled: str = "") -> Result:
    if failure := bundle.failure:
        result = plain_result(request, failure.verdict, failure.message)
        result.diagnostics = failure.diagnostics
    else:
        result = plain_result(request, Verdict.COMPILED, if_compiled)
    return with_bundle(result, bundle)


def failure_result(request: GradeRequest, bundle: Bundle, failure: Failure) -> Result:
    if failure.failed_build and (build := bundle.failure_of(failure.failed_build)):
        return build_result(request, replace(bundle, failure=build))
    message = f"Line {failure.line}: {failure.message}" if failure.line else failure.message
    if bundle.repair_hint and "CUDA error" in message:
        message += f" {bundle.repair_hint}"
    result = plain_result(request, failure.verdict, message)
    result.mismatch = failure.mismatch
    result.diagnostics = [Diagnostic(line=failure.line, message=failure.message)] if failure.line else []
    return with_bundle(result, bundle)


def success_result(request: GradeRequest, bundle: Bundle, success: Success) -> Result:
    problem = get_matmul(request.problem)
    measured, same_class, fp32 = success.measured, success.class_baseline, success.fp32_baseline
    runtime_ms, baseline_ms = measured.timing.median_ms, same_class.timing.median_ms
    disturbed = any(each.timing.disturbed for each in (measured, same_class, fp32))
    unranked_reason = _unranked_reason(measured, bundle, disturbed)
    message = (
        f"Correct in {measured.precision}: {runtime_ms:.4g} ms against {baseline_ms:.4g} ms for torch, "
        f"a speedup of {baseline_ms / runtime_ms:.3g}."
    )
    if copy_ms := measured.timing.output_copy_ms:
        message += f" Of that, {copy_ms:.2g} ms went into copying the output to the judge."
    result = Result(
        verdict=Verdict.CORRECT,
        message=f"{message} Not ranked. {unranked_reason}" if unranked_reason else message,
        problem=request.problem,
        size=request.size,
        precision=measured.precision,
        implementation=_implementation(measured),
        runtime_ms=runtime_ms,
        baseline_ms=baseline_ms,
        baseline_fp32_ms=fp32.timing.median_ms,
        speedup=baseline_ms / runtime_ms,
        speedup_vs_fp32=fp32.timing.median_ms / runtime_ms,
        tflops=problem.flops(request.size) / runtime_ms / 1e9,
        gbps=problem.bytes_moved(request.size) / runtime_ms / 1e6,
        ranked=unranked_reason is None,
        unranked_reason=unranked_reason,
        timing=measured.timing,
        baseline_timing=same_class.timing,
        accuracy=measured.accuracy,
    )
    return with_bundle(result, bundle)


def _implementation(measured: Measurement) -> Implementation:
    if not measured.own_code_ran:
        return "library"
    return "mixed" if measured.library_work else "custom"


def _unranked_reason(measured: Measurement, bundle: Bundle, disturbed: bool) -> str | None:
    library = f" ({', '.join(measured.library_work)})" if measured.library_work else ""
    if not measured.own_code_ran:
        return f"A library did the product{library}; no kernel of the script's own ran."
    if measured.library_work:
        return f"A library did arithmetic{library} beside the script's own kernel."
    if bundle.repairs:
        return "Its compiler flags were repaired."
    if disturbed:
        return "Another process kept using the GPU, or the core that times it, during the timing."
    return None
