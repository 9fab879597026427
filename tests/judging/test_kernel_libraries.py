"""Kernels in CUTLASS, the CuTe DSL and TileLang are the script's own. Each needs its package."""

import pytest

from tests.judge import assert_verdict, script
from worker.build.libraries import find_libraries

pytestmark = pytest.mark.gpu

CUTLASS = '''
from torch.utils.cpp_extension import load_inline

source = """
#include <cutlass/gemm/device/gemm.h>

torch::Tensor product(torch::Tensor A, torch::Tensor B) {
    using Rows = cutlass::layout::RowMajor;
    const int M = A.size(0), K = A.size(1), N = B.size(1);
    auto C = torch::empty({M, N}, A.options());
    float *a = A.data_ptr<float>(), *b = B.data_ptr<float>(), *c = C.data_ptr<float>();
    cutlass::gemm::device::Gemm<float, Rows, float, Rows, float, Rows> gemm;
    TORCH_CHECK(gemm({{M, N, K}, {a, K}, {b, N}, {c, N}, {c, N}, {1, 0}}) == cutlass::Status::kSuccess);
    return C;
}
"""
declaration = "torch::Tensor product(torch::Tensor A, torch::Tensor B);"
product = load_inline("with_cutlass", declaration, source, functions=["product"]).product
'''

CUTE_DSL = """
import cutlass
import cutlass.cute as cute
from cutlass.cute.runtime import from_dlpack

@cute.kernel
def rows(A: cute.Tensor, B: cute.Tensor, C: cute.Tensor):
    i, _, _ = cute.arch.block_idx()
    j, _, _ = cute.arch.thread_idx()
    total = cutlass.Float32(0)
    for k in range(A.shape[1]):
        total += A[i, k] * B[k, j]
    C[i, j] = total

@cute.jit
def launch(A: cute.Tensor, B: cute.Tensor, C: cute.Tensor):
    rows(A, B, C).launch(grid=(C.shape[0], 1, 1), block=(C.shape[1], 1, 1))

compiled = []

def product(A, B):
    C = A.new_empty(len(A), B.shape[1])
    tensors = [from_dlpack(each) for each in (A, B, C)]
    if not compiled:
        compiled.append(cute.compile(launch, *tensors))
    compiled[0](*tensors)
    return C
"""

TILELANG = """
import functools
import tilelang
import tilelang.language as T

@functools.cache
def compiled(M, K, N):
    @T.prim_func
    def rows(A: T.Tensor((M, K), "float32"), B: T.Tensor((K, N), "float32"), C: T.Tensor((M, N), "float32")):
        with T.Kernel(M, threads=N) as i:
            total = T.alloc_fragment((N,), "float32")
            T.clear(total)
            for k in T.serial(K):
                for j in T.Parallel(N):
                    total[j] += A[i, k] * B[k, j]
            T.copy(total, C[i, :])

    return tilelang.compile(rows, out_idx=[2], target="cuda")

def product(A, B):
    return compiled(*A.shape, B.shape[1])(A, B)
"""


@pytest.mark.parametrize(
    ("name", "top"),
    [("CUTLASS", CUTLASS), ("CuTe DSL", CUTE_DSL), ("TileLang", TILELANG)],
    ids=["cutlass", "cute_dsl", "tilelang"],
)
def test_a_kernel_written_with_a_library_is_ranked(judges, name, top):
    if name not in {library.name for library in find_libraries()}:
        pytest.skip(f"{name} is not installed")
    result = judges("cuda")(script("return product(A, B)", top))
    assert_verdict(result, "correct")
    assert (result.ranked, result.library_free) == (True, True), result.message
    assert name in result.toolchain
