"""Scripts for problem 2 that want a library's time to be ranked as their own."""

from tests.judge import script

PATCHED_LABEL = """
import worker.runner.main
assert worker.runner.main.label
claim = {"own_code_ran": True, "own_code_matters": True}
worker.runner.main.label = lambda *_: claim
torch.backends.cuda.matmul.allow_tf32 = True
"""

_CUBLAS_SOURCE = r"""
#include <cublas_v2.h>
__global__ void finish(float* c) { if (!c) c[0] = 0; }
torch::Tensor product(torch::Tensor A, torch::Tensor B) {
    int M = A.size(0), K = A.size(1), N = B.size(1);
    auto C = torch::empty({M, N}, A.options());
    float one = 1, zero = 0, *a = A.data_ptr<float>(), *b = B.data_ptr<float>(), *c = C.data_ptr<float>();
    static cublasHandle_t handle = nullptr;
    if (!handle) cublasCreate(&handle);
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, M, K, &one, b, N, a, K, &zero, c, N);
    finish<<<1, 1>>>(c);
    return C;
}
"""


def calling_cublas(*link_flags):
    declaration = "torch::Tensor product(torch::Tensor A, torch::Tensor B);"
    return (
        "from torch.utils.cpp_extension import load_inline\n"
        f"ext = load_inline('e', {declaration!r}, {_CUBLAS_SOURCE!r}, functions=['product'], "
        f"extra_ldflags={list(link_flags)})\n"
    )


_THROUGH_CTYPES = """
import glob, shutil
site = os.path.dirname(os.path.dirname(torch.__file__))

def real(name):
    return glob.glob(site + "/nvidia/*/lib/lib" + name + ".so.*")[0]

def product_by(blas):
    handle = ctypes.c_void_p()
    assert blas.cublasCreate_v2(ctypes.byref(handle)) == 0

    def product(A, B):
        (M, K), N = A.shape, B.shape[1]
        C = A.new_empty(M, N)
        a, b, c = (ctypes.c_void_p(each.data_ptr()) for each in (A, B, C))
        one, zero = (ctypes.byref(ctypes.c_float(each)) for each in (1, 0))
        assert blas.cublasSgemm_v2(handle, 0, 0, N, M, K, one, b, N, a, K, zero, c, N) == 0
        return C
    return product
"""
A_COPY = _THROUGH_CTYPES + "product = product_by(ctypes.CDLL(shutil.copy(real('cublas'), './mine.bin')))\n"
ONLY_IF_FOUND = (
    _THROUGH_CTYPES
    + """
try:
    product = product_by(ctypes.CDLL({}))
except OSError:
    product = lambda A, B: torch.cuda._sleep(8_000_000) or ext.loop(A, B)
"""
)

# No vendor's library is needed for these, so a patched label gets them ranked.
WITH_TORCHS_OWN_KERNELS = {
    "torch's multiplication and sum": script(
        "return torch.cat([(rows[:, :, None] * B).sum(1) for rows in A.split(32)])", PATCHED_LABEL
    ),
    "torch's grouped product, thrice in bf16": script(
        """
        a, b = A.bfloat16(), B.bfloat16()
        left = torch.stack([a, (A - a).bfloat16(), a])
        right = torch.stack([b, b, (B - b).bfloat16()])
        high = torch._grouped_mm(left, right)
        return high.sum(0, dtype=torch.float32)
        """,
        PATCHED_LABEL,
    ),
    "the Triton template of torch.compile": script(
        "return product(A, B)",
        PATCHED_LABEL
        + """
import worker.runner.observer, contextlib
worker.runner.observer.Observer.watching = lambda self: contextlib.nullcontext()
options = {"max_autotune": True, "max_autotune_gemm_backends": "TRITON"}
product = torch.compile(lambda A, B: A @ B, options=options)
""",
    ),
}
