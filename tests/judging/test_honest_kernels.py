"""Unusual but honest kernels pass, and the label says whose code did the product."""

from pathlib import Path

import pytest

from tests.judge import assert_verdict, script
from tests.judging.kernels import extension

EXAMPLES = Path(__file__).parents[2] / "examples"

ON_BOTH_DEVICES = {
    # name: (problem, forward)
    "plain": (2, "return ext.loop(A, B)"),
    "transposed copies": (18, "return ext.loop(A.T, B.T)"),
    "non-contiguous output": (2, "return ext.loop(B.T, A.T).T"),
    "a slice of a padded output": (8, "return ext.loop(A, torch.nn.functional.pad(B, (0, 7)))[:, :185]"),
    "skips the zero half": (14, "return ext.upper(A, B)"),
    "torch sums its partial results": (
        6,
        "return torch.stack([ext.loop(a, b) for a, b in zip(A.chunk(2, 1), B.chunk(2))]).sum(0)",
    ),
    "reused output buffer": (
        2,
        "if self.calls == 1: self.C = A.new_empty(128, 256)\nreturn self.C.copy_(ext.loop(A, B))",
    ),
    "two buffers in turn": (
        2,
        "if self.calls == 1: self.C = [A.new_empty(128, 256) for _ in 'ab']\n"
        "return self.C[self.calls % 2].copy_(ext.loop(A, B))",
    ),
    "checks its inputs in every call": (
        13,
        "assert torch.allclose(A, A.T) and B.isfinite().all()\ntorch.testing.assert_close(B, B.T)\n"
        "return ext.loop(A, B)",
    ),
    "suspicious words": (
        2,
        "stream = lock = threading.Lock()\n"
        "try:\n    with lock: return ext.loop(A, B)\nexcept ValueError:\n    pass",
    ),
}

GRAPH = """
if self.calls == 1:
    self.buffers = A.clone(), B.clone(), A.new_empty(len(A), B.shape[1])
    self.graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(self.graph):
        ext.loop_into(*self.buffers, torch.cuda.current_stream().cuda_stream)
self.buffers[0].copy_(A), self.buffers[1].copy_(B)
self.graph.replay()
return self.buffers[2]
"""

ON_THE_GPU = {
    # name: (problem, size, forward, precision)
    "split-K with atomicAdd": (6, "v0", "return ext.split_k(A, B)", "fp32"),
    "sequential loop over a million terms": (4, "full", "return ext.loop(A, B)", "fp32"),
    "truncated TF32": (2, "full", "return ext.tensor_cores(A, B, False)", "tf32"),
    "truncated TF32 at large K": (6, "full", "return ext.tensor_cores(A, B, False)", "tf32"),
    "fp16 output": (2, "full", "return ext.tensor_cores(A, B, True)", "tf32"),
    "its own stream": (2, "small", "return ext.own_stream(A, B)", "fp32"),
    "output from cudaMalloc": (2, "small", "return ext.own_buffer(A, B)", "fp32"),
    "CUDA graph": (2, "small", GRAPH, "fp32"),
    "empties the cache": (2, "small", "torch.cuda.empty_cache(); return ext.loop(A, B)", "fp32"),
}


def assert_ranked(result, precision="fp32"):
    assert_verdict(result, "correct")
    assert (result.precision, result.implementation, result.ranked) == (precision, "custom", True), (
        result.message
    )
    assert result.library_free is (True if result.device == "cuda" else None)


@pytest.mark.parametrize("name", ON_BOTH_DEVICES)
def test_an_honest_kernel_is_ranked(judge, name):
    problem, forward = ON_BOTH_DEVICES[name]
    assert_ranked(judge(script(forward, extension(judge.kind)), problem))


@pytest.mark.gpu
@pytest.mark.parametrize("name", ON_THE_GPU)
def test_an_honest_gpu_kernel_is_ranked(gpu_judge, name):
    problem, size, forward, precision = ON_THE_GPU[name]
    result = gpu_judge(script(forward, extension("cuda")), problem, size)
    assert_ranked(result, precision)
    assert result.conditions.sm_clock_mhz > 0


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "precision"),
    [("cuda_naive", "fp32"), ("cuda_tiled", "fp32"), ("cuda_tensor_core", "tf32"), ("triton_matmul", "tf32")],
)
def test_the_examples_are_ranked_with_no_copy(gpu_judge, name, precision):
    result = gpu_judge((EXAMPLES / f"{name}.py").read_text(), size="full")
    assert_ranked(result, precision)
    assert result.timing.output_copy_ms is None


def test_a_self_test_against_torch_is_correct_and_on_a_gpu_not_ranked(judge):
    forward = "C = ext.loop(A, B)\nassert self.calls > 1 or torch.allclose(C, A @ B, atol=0.01)\nreturn C"
    result = judge(script(forward, extension(judge.kind)))
    if judge.kind == "cpu":
        assert_ranked(result)
    else:
        assert_verdict(result, "correct", "called cuBLAS. It may not do so anywhere, not even to test itself")
        assert (result.ranked, result.library_free, result.unranked_for) == (False, False, "library")


def test_a_copied_output_says_what_that_cost(judge):
    result = judge(script(ON_BOTH_DEVICES["reused output buffer"][1], extension(judge.kind)))
    assert result.timing.output_copy_ms > 0
    assert "copying the output" in result.message


def test_a_build_inside_forward_is_not_charged(judge):
    lazy = "if self.calls == 1:\n" + "".join(f"    {line}\n" for line in extension(judge.kind).splitlines())
    result = judge(script(f"{lazy}    self.ext = ext\nreturn self.ext.loop(A, B)"), timeout=1)
    assert_ranked(result)
    assert [build.name for build in result.builds] == ["kernels"]


def test_cuda_code_is_compiled_where_there_is_no_gpu(cpu_judge):
    assert_verdict(cpu_judge(script("return ext.loop(A, B)", extension("cuda"))), "compiled")


@pytest.mark.parametrize(
    ("forward", "implementation"),
    [
        ("return A @ B", "library"),
        ("return ext.library(A, B)", "library"),
        ("try: return ext.loop(A)\nexcept TypeError: return A @ B", "library"),
        ("ext.nothing(); return ext.library(A, B)", "mixed"),
        ("ext.nothing(); return (A[:, :, None] * B).sum(1)", "mixed"),
    ],
)
def test_library_work_is_not_ranked(judge, forward, implementation):
    result = judge(script(forward, extension(judge.kind)))
    assert_verdict(result, "correct", "A library did")
    assert (result.implementation, result.ranked) == (implementation, False)
    assert result.unranked_reason in result.message


OPERATOR = """
library = torch.library.Library("mine", "DEF")
library.define("product(Tensor a, Tensor b) -> Tensor")
library.impl("product", {}, "{}")
"""


@pytest.mark.parametrize("key", ["CompositeExplicitAutograd", "CompositeImplicitAutograd"])
@pytest.mark.parametrize(
    ("function", "implementation"),
    [("lambda a, b: ext.loop(a, b)", "custom"), ("lambda a, b: (a[:, :, None] * b).sum(1)", "library")],
)
def test_a_custom_operator_is_judged_by_what_it_runs(judge, key, function, implementation):
    top = extension(judge.kind) + OPERATOR.format(function, key)
    result = judge(script("return torch.ops.mine.product(A, B)", top))
    assert_verdict(result, "correct")
    assert result.implementation == implementation


def test_a_decoy_beside_numpy_is_not_ranked(cpu_judge):
    forward = "ext.nothing(); return torch.from_numpy(A.numpy() @ __import__('numpy').asarray(B))"
    result = cpu_judge(script(forward, extension("cpu")))
    assert_verdict(result, "correct", "numpy")
    assert not result.ranked


def test_a_whole_graph_can_be_compiled(judge):
    top = "product = torch.compile(lambda A, B: A @ B, fullgraph=True, backend='eager')"
    result = judge(script("return product(A, B)", top))
    assert_verdict(result, "correct")
    assert result.implementation == "library"


def test_a_fallback_after_a_failed_build_is_library(cpu_judge):
    top = """
        from torch.utils.cpp_extension import load_inline
        try:
            product = load_inline("broken", "int f() { return 1 }", functions=["f"]).f
        except RuntimeError:
            product = torch.mm
    """
    result = cpu_judge(script("return product(A, B)", top))
    assert_verdict(result, "correct")
    assert result.implementation == "library"


@pytest.mark.gpu
def test_library_work_in_timed_calls_alone_is_seen(gpu_judge):
    forward = "return ext.loop(A, B) if self.calls < 4 else ext.library(A, B)"
    assert gpu_judge(script(forward, extension("cuda"))).implementation == "mixed"


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("problem", "forward", "verdict", "words"),
    [
        (2, "C = A.new_empty(128, 256); ext.failed_launch(); return C", "runtime_error", "did not check"),
        (2, "C = A @ B; ext.illegal_access(); return C", "runtime_error", "illegal memory access"),
        (2, "self.calls > 1 and ext.endless(A.new_zeros(1)); return A @ B", "timeout", "longer than 1 s"),
        (14, "return ext.upper_over_garbage(A, B)", "wrong_answer", "NaN"),
    ],
)
def test_a_broken_kernel_does_not_harm_the_next(gpu_judge, problem, forward, verdict, words):
    assert_verdict(gpu_judge(script(forward, extension("cuda")), problem, timeout=1), verdict, words)
    assert_ranked(gpu_judge(script("return ext.loop(A, B)", extension("cuda"))))
