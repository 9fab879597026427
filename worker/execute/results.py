"""Turns a run into the fields of a Result."""

from typing import Any

from kerneljudge.request import GradeRequest
from kerneljudge.result import Diagnostic, Implementation, Verdict
from problems import get_matmul
from worker.build.bundle import Bundle
from worker.referee.protocol import Failure, Measurement


def of_failure(failure: Failure, bundle: Bundle) -> dict[str, Any]:
    if failure.failed_build and (build := bundle.failure_of(failure.failed_build)):
        return {"verdict": build.verdict, "message": build.message, "diagnostics": build.diagnostics}
    message = f"Line {failure.line}: {failure.message}" if failure.line else failure.message
    if bundle.repair_hint and "CUDA error" in message:
        message += f" {bundle.repair_hint}"
    return {
        "verdict": failure.verdict,
        "message": message,
        "mismatch": failure.mismatch,
        "diagnostics": [Diagnostic(line=failure.line, message=failure.message)] if failure.line else [],
    }


def of_success(
    request: GradeRequest, bundle: Bundle, measured: Measurement, same_class: Measurement, fp32: Measurement
) -> dict[str, Any]:
    problem = get_matmul(request.problem)
    runtime_ms, baseline_ms = measured.timing.median_ms, same_class.timing.median_ms
    disturbed = any(each.timing.disturbed for each in (measured, same_class, fp32))
    unranked_reason = _unranked_reason(measured, bundle, disturbed)
    message = (
        f"Correct in {measured.precision}: {runtime_ms:.4g} ms against {baseline_ms:.4g} ms for torch, "
        f"a speedup of {baseline_ms / runtime_ms:.3g}."
    )
    if copy_ms := measured.timing.output_copy_ms:
        message += f" Of that, {copy_ms:.2g} ms went into copying the output to the judge."
    return {
        "verdict": Verdict.CORRECT,
        "message": f"{message} Not ranked. {unranked_reason}" if unranked_reason else message,
        "precision": measured.precision,
        "implementation": _implementation(measured),
        "runtime_ms": runtime_ms,
        "baseline_ms": baseline_ms,
        "baseline_fp32_ms": fp32.timing.median_ms,
        "speedup": baseline_ms / runtime_ms,
        "speedup_vs_fp32": fp32.timing.median_ms / runtime_ms,
        "tflops": problem.flops(request.size) / runtime_ms / 1e9,
        "gbps": problem.bytes_moved(request.size) / runtime_ms / 1e6,
        "ranked": unranked_reason is None,
        "unranked_reason": unranked_reason,
        "timing": measured.timing,
        "baseline_timing": same_class.timing,
        "accuracy": measured.accuracy,
    }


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
