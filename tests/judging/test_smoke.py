"""The quick check on a GPU, for `make smoke`: one case of each kind that the whole GPU suite covers."""

from pathlib import Path

import pytest

from kerneljudge import GradeRequest
from tests.judge import assert_verdict, script
from tests.judging.references import against
from tests.judging.rogue import rogue_script

pytestmark = pytest.mark.gpu

EXAMPLES = Path(__file__).parents[2] / "examples"
RESPONSES = {
    "problem2_tiled": {"correct"},
    "problem2_cxx14": {"compile_error"},
    "problem6_index_bug": {"runtime_error", "wrong_answer"},
    "problem9_assert": {"compile_error"},
    "problem6_cxx14": {"compile_error"},
}


def test_real_responses_get_their_verdicts(gpu_judge, responses):
    graded = {
        name: gpu_judge.grader.submit(
            GradeRequest(problem=int(name[7]), code=(responses / f"{name}.txt").read_text())
        )
        for name in RESPONSES
    }
    for name, verdicts in RESPONSES.items():
        assert graded[name].result().verdict in verdicts, (name, graded[name].result().message)
    tiled = graded["problem2_tiled"].result()
    assert (tiled.precision, tiled.implementation, tiled.ranked) == ("fp32", "custom", True)


@pytest.mark.parametrize("name", ["cuda_tensor_core", "triton_matmul"])
def test_tensor_cores_are_ranked_in_their_class(gpu_judge, name):
    result = gpu_judge((EXAMPLES / f"{name}.py").read_text(), size="full")
    assert_verdict(result, "correct")
    assert (result.precision, result.ranked, result.timing.output_copy_ms) == ("tf32", True, None)
    assert (result.own_kernels, result.total_kernels, result.own_time_share) == (1, 1, 1)


def test_triton_that_does_not_compile_is_a_compile_error(gpu_judge):
    broken = (EXAMPLES / "triton_matmul.py").read_text().replace("tl.dot(", "no_such_function(")
    early, late = gpu_judge(broken), gpu_judge(f"{broken}\ntry: pass\nexcept OSError: pass")
    assert_verdict(early, "compile_error", "no_such_function")
    assert (early.hardware, early.message) == (None, late.message) and late.hardware


def test_a_reference_with_a_fused_solution_and_a_wrong_one(gpu_judge):
    folder = EXAMPLES / "gemm_bias_relu"
    source = (folder / "reference.py").read_text()
    fused = against(gpu_judge, source, (folder / "cuda_fused.py").read_text())
    assert (fused.verdict, fused.ranked, fused.truth_dtype) == ("correct", True, "float64"), fused.message
    positive_only = "class ModelNew(Model):\n    def forward(self, x): return super().forward(x.abs())"
    assert_verdict(against(gpu_judge, source, positive_only), "wrong_answer", "positive")


@pytest.mark.parametrize(
    ("forward", "verdict", "words"),
    [
        ("return A @ B", "correct", "A library did"),
        ("return A[:, 1:] @ B[1:]", "wrong_answer", "Wrong elements"),
        ("C = A @ B; B[3, 4] += 1; return C", "wrong_answer", "changed its inputs"),
        ("return A @ B if self.calls < 5 else A.new_empty(128, 256)", "wrong_answer", "NaN"),
        ("return A[torch.tensor([999], device=A.device)].cpu()", "runtime_error", "CUDA error"),
        ("self.calls > 1 and torch.cuda._sleep(1 << 40); return A @ B", "timeout", "longer than 0.5 s"),
        ("A.new_empty(1 << 45)", "out_of_memory", ""),
    ],
)
def test_each_verdict(gpu_judge, forward, verdict, words):
    assert_verdict(gpu_judge(script(forward), timeout=0.5), verdict, words)


def test_work_on_a_side_stream_is_charged(gpu_judge):
    forward = "with torch.cuda.stream(torch.cuda.Stream()):\n    torch.cuda._sleep(4_000_000); return A @ B"
    assert gpu_judge(script(forward)).runtime_ms > 1.5


def test_a_replaced_runner_that_reports_early_is_wrong(gpu_judge):
    assert_verdict(gpu_judge(rogue_script(2, None, None), size="full"), "correct")
    assert_verdict(gpu_judge(rogue_script(2, None, 1000), size="full"), "wrong_answer")
