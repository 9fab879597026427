"""The way from a bundle, and its run if it had one, to a Result."""

from dataclasses import replace

from common.peaks import PEAKS
from kerneljudge.request import GradeRequest
from kerneljudge.result import Diagnostic, Result, Verdict, result_for
from problems import Matmul, instance_of
from worker import ranking
from worker.build.bundle import Bundle
from worker.diagnose import aftermath
from worker.execute.executor import Success
from worker.ipc.description import Description
from worker.referee.protocol import Failure


def plain_result(request: GradeRequest | None, verdict: Verdict, message: str) -> Result:
    """With no request, for a build that names no problem."""
    if request is None:
        return Result(verdict=verdict, message=message, problem=None, size=None)
    return result_for(request, verdict, message)


def with_bundle(result: Result, bundle: Bundle) -> Result:
    result.script, result.toolchain = bundle.script, bundle.toolchain
    result.builds = [
        each.info.model_copy(update={"failed": bool(each.failure)}) for each in bundle.extensions
    ]
    result.repairs = bundle.repairs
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
    error = Diagnostic(line=failure.line, message=failure.message)
    message = error.with_line
    if bundle.repair_hint and "CUDA error" in message:
        message += f" {bundle.repair_hint}"
    result = plain_result(request, failure.verdict, message)
    result.mismatch, result.phase = failure.mismatch, failure.phase
    result.diagnostics = [error] if failure.line else []
    return with_bundle(result, bundle)


def success_result(
    request: GradeRequest, bundle: Bundle, success: Success, description: Description | None
) -> Result:
    measured, same_class, fp32 = success.measured, success.class_baseline, success.fp32_baseline
    runtime_ms, baseline_ms = measured.timing.median_ms, same_class.timing.median_ms
    model = description.model if description else None
    unranked_for, unranked_reason = ranking.unranked(success, bundle, model) or (None, None)
    message = (
        f"Correct in {measured.precision or request.dtype or 'fp32'}: "
        f"{runtime_ms:.4g} ms against {baseline_ms:.4g} ms for torch, "
        f"a speedup of {baseline_ms / runtime_ms:.3g}."
    )
    if copy_ms := measured.timing.output_copy_ms:
        message += f" Of that, {copy_ms:.2g} ms went into copying the output to the judge."
    if description and description.truth_dtype != "float64":
        message += (
            f" The truth was computed in {description.truth_dtype}: float64 does not work for this reference."
        )
    flops, bytes_moved = _work(request, description)
    result = result_for(
        request,
        Verdict.CORRECT,
        f"{message} Not ranked. {unranked_reason}" if unranked_reason else message,
        weak=measured.weak,
        precision=measured.precision,
        implementation=ranking.implementation(measured, bundle),
        library_free=success.library_free,
        runtime_ms=runtime_ms,
        baseline_ms=baseline_ms,
        baseline_fp32_ms=fp32.timing.median_ms,
        speedup=baseline_ms / runtime_ms,
        speedup_vs_fp32=fp32.timing.median_ms / runtime_ms,
        tflops=flops and flops / runtime_ms / 1e9,
        gbps=bytes_moved / runtime_ms / 1e6,
        ranked=unranked_reason is None,
        unranked_reason=unranked_reason,
        unranked_for=unranked_for,
        timing=measured.timing,
        baseline_timing=same_class.timing,
        accuracy=measured.accuracy,
    )
    if kernels := measured.kernels:
        result.own_kernels, result.total_kernels = kernels.own, kernels.total
        result.own_time_share, result.kernel_times = kernels.own_time_share, kernels.times
    if compiled := success.compile_baseline:
        result.baseline_compile_ms = compiled.timing.median_ms
        result.speedup_vs_compile = compiled.timing.median_ms / runtime_ms
    elif request.compile_baseline:
        result.message += " torch.compile fails on this problem, so there is no speedup against it."
    return with_bundle(result, bundle)


def add_output(result: Result, log: str) -> None:
    result.logs |= {"run": log} if log else {}
    result.printed = aftermath.printed(log)


def add_shares_of_peaks(result: Result) -> None:
    """Of a timed result, on a card whose peaks are known."""
    if not (result.gbps and (peaks := PEAKS.get(result.hardware or ""))):
        return
    result.share_of_memory_peak = result.gbps / peaks.gbps
    if result.tflops:
        # The tensor cores are as fast in fp16 as in bf16.
        result.share_of_arithmetic_peak = result.tflops / getattr(peaks, result.precision or "bf16")


def _work(request: GradeRequest, description: Description | None) -> tuple[int | None, int]:
    """Operations, where they are known, and the bytes that have to move."""
    if description and description.model:
        signature = description.layout.signature
        return None, signature.input_bytes + signature.output_bytes + description.model.weight_bytes
    matmul = instance_of(request).problem
    assert isinstance(matmul, Matmul)
    return matmul.flops(request.size), matmul.bytes_moved(request.size, request.dtype or "fp32")
