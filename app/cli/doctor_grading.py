"""`doctor`'s last check: a small kernel goes the whole way that a submission goes."""

from collections.abc import Iterator
from typing import Literal

from app.cli.doctor_host import Finding
from common.settings import Settings
from kerneljudge.request import DeviceKind, GradeRequest
from kerneljudge.result import Result, Verdict
from worker.diagnose.tools import SANITIZER, find_tool, not_found
from worker.grader import Grader
from worker.sandbox import SandboxUnavailable

_SCRIPT = '''
import torch
from torch.utils.cpp_extension import load_inline

declaration = "torch::Tensor product(torch::Tensor A, torch::Tensor B);"
source = """
#include <torch/extension.h>
%s
torch::Tensor product(torch::Tensor A, torch::Tensor B) {
    const int M = A.size(0), K = A.size(1), N = B.size(1);
    auto C = torch::zeros({M, N}, A.options());
    multiply%s(A.data_ptr<float>(), B.data_ptr<float>(), C.data_ptr<float>(), M, K, N);
    return C;
}
"""
extension = load_inline("doctor", %s, functions=["product"])

class ModelNew(torch.nn.Module):
    def forward(self, A, B):
        return extension.product(A.contiguous(), B.contiguous())
'''
_ON_GPU = """
__global__ void multiply(const float* A, const float* B, float* C, int M, int K, int N) {
    for (int i = blockIdx.x, j = threadIdx.x; j < N; j += blockDim.x)
        for (int k = 0; k < K; ++k) C[i * N + j] += A[i * K + k] * B[k * N + j];
}"""
_ON_CPU = """
void multiply(const float* A, const float* B, float* C, int M, int K, int N) {
    for (int i = 0; i < M; ++i)
        for (int k = 0; k < K; ++k)
            for (int j = 0; j < N; ++j) C[i * N + j] += A[i * K + k] * B[k * N + j];
}"""
_SCRIPTS = {
    "cuda": _SCRIPT % (_ON_GPU, "<<<M, 128>>>", "declaration, source"),
    "cpu": _SCRIPT % (_ON_CPU, "", "source, extra_cflags=['-O3']"),
}


def grading_findings(settings: Settings, device: DeviceKind) -> Iterator[Finding]:
    request = GradeRequest(problem=2, size="small", code=_SCRIPTS[device], diagnose=device == "cuda")
    try:
        with Grader(settings, device) as grader:
            result = grader.submit(request).result()
    except (SandboxUnavailable, OSError) as error:
        yield Finding("FAIL", "grading", str(error))
    else:
        yield from findings_in(result)
    if device == "cuda":
        tool = find_tool(settings, SANITIZER)
        yield Finding(
            "ok" if tool else "note", "diagnosis", str(tool.program) if tool else not_found(SANITIZER)
        )


def findings_in(result: Result) -> Iterator[Finding]:
    """Of a kernel that is right, and all the script's own."""
    if result.verdict != Verdict.CORRECT:
        yield Finding("FAIL", "grading", f"A sound kernel got {result.verdict}: {result.message}")
        return
    yield Finding(
        "ok", "grading", f"A kernel is correct on {result.hardware}, in {result.runtime_ms:.3g} ms."
    )
    if result.unranked_for == "unobserved":
        yield Finding(
            "FAIL",
            "ranking",
            "Kernel launches cannot be observed, so verdicts and times hold but nothing is ranked. It takes "
            "torch's CUPTI library, which a profiler such as Nsight must not be using.",
        )
    elif result.device == "cuda" and not result.library_free:
        yield Finding(
            "FAIL",
            "ranking",
            "The runner without vendor libraries does not work, so no built-in problem is ranked. "
            + (result.unranked_reason or ""),
        )
    elif not result.ranked:
        yield Finding("note", "ranking", f"It was not ranked. {result.unranked_reason}")
    if diagnosis := result.diagnosis:
        state: Literal["ok", "note"] = "ok" if diagnosis.kernels else "note"
        yield Finding(state, "diagnosis", diagnosis.note or "Nsight Compute reads the GPU's counters.")
