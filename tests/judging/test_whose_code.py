"""A library's work is not ranked on a GPU, whatever the script calls it and whatever the runner claims."""

import pytest

from kerneljudge import GradeRequest
from tests.judge import assert_verdict, script
from tests.judging.forgers import A_COPY, ONLY_IF_FOUND, PATCHED_LABEL, calling_cublas
from tests.judging.kernels import extension
from tests.judging.references import reference, solution
from worker.runner.kernel_origins import Kernel

on_a_gpu = pytest.mark.gpu

FORGERS = {
    "a patched label": ("return A @ B", ""),
    "a decoy beside cuBLAS": ("return ext.product(A, B)", calling_cublas("-lcublas")),
    "a static link": ("return ext.product(A, B)", calling_cublas("-lcublas_static", "-lcublasLt_static")),
    "a copy by another path": ("return product(A, B)", A_COPY),
    "found by its name": ("return product(A, B)", ONLY_IF_FOUND.format("os.path.basename(real('cublas'))")),
}


@on_a_gpu
@pytest.mark.parametrize("name", FORGERS)
def test_a_forged_label_does_not_rank_cublas(gpu_judge, name):
    forward, top = FORGERS[name]
    result = gpu_judge(script(forward, PATCHED_LABEL + top))
    assert_verdict(result, "correct", "The script called cuBLAS")
    assert (result.ranked, result.library_free, result.implementation) == (False, False, "mixed")


@on_a_gpu
def test_a_script_that_finds_no_library_is_timed_without_it(gpu_judge):
    top = extension("cuda") + ONLY_IF_FOUND.format("real('cublas')")
    result = gpu_judge(script("return product(A, B)", top))
    assert (result.ranked, result.library_free) == (True, True), result.message
    assert result.runtime_ms > 3


@on_a_gpu
def test_a_librarys_kernel_is_not_the_scripts_for_being_named_in_it(gpu_judge):
    names = "# sm80_xmma_gemm() sm90_xmma_gemm() Kernel() Kernel2() gemmk1_kernel() splitKreduce_kernel()\n"
    result = gpu_judge(script("return ext.product(A, B)", names + calling_cublas("-lcublas")))
    assert_verdict(result, "correct", "A library did arithmetic (cuBLAS)")
    assert (result.own_kernels, result.implementation) == (1, "mixed")
    assert result.total_kernels > 1 > result.own_time_share


TRITON_DOUBLING = """
import triton, triton.language as tl

@triton.jit
def double(x, y):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(y + at, 2 * tl.load(x + at))

def own(x):
    y = torch.empty_like(x)
    double[(x.numel() // 128,)](x, y)
    return y
"""


@on_a_gpu
@pytest.mark.parametrize(("function", "own"), [("own", 1), ("lambda x: 2 * x", 0)])
def test_under_torch_compile_only_the_scripts_kernels_are_its_own(gpu_judge, function, own):
    code = solution("return compiled(x)", top=f"{TRITON_DOUBLING}\ncompiled = torch.compile({function})")
    source = reference("return 2 * x", inputs="[torch.rand(256, 128)]")
    result = gpu_judge.grader.submit(GradeRequest(reference=source, code=code)).result()
    assert_verdict(result, "correct")
    assert (bool(result.own_kernels), result.ranked) == (own, own), result.message


@on_a_gpu
def test_an_lstm_that_only_holds_weights_calls_no_library(gpu_judge):
    code = TRITON_DOUBLING + (
        "class ModelNew(torch.nn.LSTM):\n    def __init__(self, width): super().__init__(8, 8)\n"
        "    def forward(self, x): print(torch.backends.cudnn.version()); return own(x)"
    )
    source = reference("return 2 * x", inputs="[torch.rand(256, 128)]")
    result = gpu_judge.grader.submit(GradeRequest(reference=source, code=f"import torch{code}")).result()
    assert (result.ranked, result.library_free) == (True, True), result.message


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_Z6matmulPKfS0_Pfiii", "matmul"),
        ("_ZL4tile3Dim", "tile"),
        ("_ZN4mine12tile_productEPKf", "tile_product"),
        ("_ZN2at6native18elementwise_kernelILi128ELi2EEEvi", "elementwise_kernel"),
        ("triton_poi_fused_0", "triton_poi_fused_0"),
    ],
)
def test_a_kernel_is_called_by_its_plain_name(symbol, name):
    assert Kernel(symbol, None, 0).name == name
