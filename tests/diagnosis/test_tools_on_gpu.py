"""compute-sanitizer and Nsight Compute themselves, in the sandbox."""

from pathlib import Path

import pytest

from kerneljudge import GradeRequest
from tests.judging.references import against

pytestmark = pytest.mark.gpu

EXAMPLES = Path(__file__).parents[2] / "examples"


def diagnosed(judge, code, problem=2):
    result = judge.grader.submit(GradeRequest(problem=problem, code=code, diagnose=True)).result()
    assert result.diagnosis, result.message
    if result.diagnosis.unavailable and "failed" not in result.diagnosis.note:
        pytest.skip(result.diagnosis.note)
    return result


def line_of(result, number):
    return result.script.split("\n")[number - 1]


def test_an_index_bug_is_traced_to_its_load(gpu_judge, responses):
    result = diagnosed(gpu_judge, (responses / "problem6_index_bug.txt").read_text(), problem=6)
    assert result.diagnosis.findings, result.diagnosis.note
    finding = result.diagnosis.findings[0]
    assert finding.kind == "out_of_bounds"
    assert "B[" in line_of(result, finding.line)
    assert line_of(result, finding.line).strip() in result.feedback


def test_a_missing_barrier_is_a_race(gpu_judge):
    result = diagnosed(gpu_judge, (EXAMPLES / "cuda_tiled.py").read_text().replace("__syncthreads();", ""))
    assert (result.verdict, bool(result.diagnosis.findings)) == ("wrong_answer", True), result.diagnosis.note
    race = result.diagnosis.findings[0]
    assert race.kind == "race"
    assert all("s[buffer]" in line_of(result, number) for number in (race.line, race.other_line))


def test_each_example_gets_an_account_of_its_own(gpu_judge):
    names = ("cuda_naive", "cuda_tiled", "cuda_tensor_core", "triton_matmul")
    results = [diagnosed(gpu_judge, (EXAMPLES / f"{name}.py").read_text()) for name in names]
    assert all(each.ranked and each.diagnosis.kernels for each in results), [r.diagnosis for r in results]
    naive, tiled, tensor_core, triton = (each.diagnosis.kernels[0] for each in results)
    assert len({naive.message, tiled.message, tensor_core.message}) == 3
    assert naive.shared_traffic < 0.5 < tiled.shared_traffic
    assert naive.tensor_throughput == tiled.tensor_throughput == 0
    assert min(tensor_core.tensor_throughput, triton.tensor_throughput) > 0


def test_a_solution_to_a_reference_is_profiled(gpu_judge):
    source, code = ((EXAMPLES / "rms_norm" / name).read_text() for name in ("reference.py", "triton_rows.py"))
    # Far larger than the L2 cache.
    result = against(gpu_judge, source.replace("= 512, 1024", "= 65536, 1024"), code, diagnose=True)
    assert [kernel.bottleneck for kernel in result.diagnosis.kernels] == ["dram"], result.diagnosis
