import pytest
import torch

from problems import MATMULS, UnknownProblem, get_matmul
from tests.judge import assert_verdict
from worker.ipc.layout import Layout
from worker.referee.oracles import matmul_inputs as inputs
from worker.referee.oracles.matmul_truth import truth_blocks

every_problem = pytest.mark.parametrize("problem", MATMULS, ids=lambda problem: str(problem.number))


def test_the_catalog_has_every_problem_at_every_size():
    assert [problem.number for problem in MATMULS] == list(range(1, 19))
    for problem in MATMULS:
        assert set(problem.sizes) == {"full", "v0", "small"}
        assert max(problem.sizes["small"].values()) <= 4096
    with pytest.raises(UnknownProblem, match="no problem 19"):
        get_matmul(19)


def test_flops_and_bytes():
    assert get_matmul(2).flops("full") == 2 * 2048 * 8192 * 4096
    assert get_matmul(12).flops("full") == 4096 * 4096
    assert get_matmul(5).bytes_moved("full") == 8 << 30
    assert get_matmul(17).input_shapes("full") == [(2048, 8192), (4096, 8192)]


@every_problem
@pytest.mark.parametrize("block_limit", [5000, 1 << 24])
def test_the_truth_is_the_reference_however_it_is_cut(problem, block_limit):
    tensors = [torch.empty(shape) for shape in problem.input_shapes("small")]
    for operand, tensor in zip(problem.operands, tensors, strict=True):
        inputs.fill(tensor.view(-1), "normal")
        inputs.impose(operand.structure, tensor)
    names = dict(
        zip(problem.arguments, [*(tensor.double() for tensor in tensors), problem.scalar], strict=False)
    )
    expected = eval(problem.reference, {"torch": torch, **names})
    blocks = list(truth_blocks(problem.formula, tensors, problem.scalar, block_limit))
    torch.testing.assert_close(torch.cat([block.truth for block in blocks]), expected.flatten())
    assert torch.equal(torch.cat([expected[block.where].flatten() for block in blocks]), expected.flatten())


def test_inputs_have_their_values_and_structure():
    matrix = torch.empty(64, 64)
    inputs.fill(matrix.view(-1), "integers")
    inputs.impose("symmetric", matrix)
    assert matrix.unique().tolist() == [-2, -1, 1, 2]
    assert torch.equal(matrix, matrix.T)


@every_problem
@pytest.mark.parametrize("size", ["full", "v0"])
@pytest.mark.parametrize("card_gib", [16, 24, 80])
def test_data_of_up_to_a_fifth_of_a_card_leaves_half_of_it_free(problem, size, card_gib):
    card, data = card_gib << 30, problem.bytes_moved(size)
    layout = Layout.sized(problem.signature(size, "fp32"), "cuda", card, flops=problem.flops(size))
    assert 2 * data <= layout.total_bytes < max(card / 2, 2.1 * data)
    if problem.number == 12:
        assert layout.slots == {16: 21, 24: 31, 80: 100}[card_gib]


@every_problem
def test_the_reference_is_correct(judge, problem):
    result = judge(problem.reference_script("ModelNew"), problem.number)
    assert_verdict(result, "correct")
    assert (result.precision, result.implementation, result.ranked) == ("fp32", "library", False)
    assert result.speedup == pytest.approx(result.baseline_ms / result.runtime_ms)
    assert result.device == judge.kind
