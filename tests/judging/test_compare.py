import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kerneljudge.result import Accuracy
from worker.compare import fused_compare
from worker.compare.blocks import Block, block_cuts, block_of
from worker.compare.errors import Sample, compare
from worker.compare.measure import Measure
from worker.compare.tolerances import UNIFORM, class_limits, within
from worker.ipc.transfers import transfers_of
from worker.referee.claims import parse
from worker.referee.mismatch import locate
from worker.referee.oracles.matmul_truth import truth_blocks
from worker.referee.protocol import Rejected

RELATIVE = Measure("relative")


@pytest.fixture
def product():
    A, B = torch.randn(128, 512), torch.randn(512, 256)
    return lambda: truth_blocks("MK,KN->MN", [A, B], limit=5000), A @ B


def test_an_output_refined_after_the_sample_is_unfinished(product):
    blocks, output = product
    positions = torch.tensor([5, 20_000, 32_767])
    values = output.flatten()[positions]
    assert compare(blocks(), output, RELATIVE, Sample(positions, values)).finished
    values[1] = values[1].nextafter(torch.tensor(1e9))
    comparison = compare(blocks(), output, RELATIVE, Sample(positions, values))
    assert comparison.accuracy.rms_error < 1e-5
    assert not comparison.finished


def test_shrinkage_is_excused_only_in_long_sums(product):
    blocks, output = product
    shrunk = compare(blocks(), output * 0.998, RELATIVE).accuracy
    noisy = compare(blocks(), output * (1 + 0.002 * torch.randn_like(output)), RELATIVE).accuracy
    assert shrunk.rms_error == pytest.approx(0.002, rel=0.01)
    assert within(shrunk, class_limits(524_288)["tf32"])
    assert not within(shrunk, class_limits(524_288)["fp32"])
    assert not within(shrunk, class_limits(8192)["tf32"])
    assert noisy.scatter == pytest.approx(0.002, rel=0.1)
    assert not within(noisy, class_limits(524_288)["tf32"])


@pytest.mark.parametrize(
    ("terms", "errors", "is_tf32"),
    [
        # Measured on an H100: one accumulator fed truncated TF32, then bf16 inputs.
        (8192, (8.02e-4, 3.11e-4, 1.12e-3), True),
        (131_072, (1.31e-3, 4.34e-4, 1.72e-3), True),
        (524_288, (3.09e-3, 1.26e-3, 4.72e-3), True),
        (1_048_576, (5.49e-3, 2.47e-3, 8.80e-3), True),
        (8192, (2.34e-3, 2.34e-3, 8.55e-3), False),
        (524_288, (2.35e-3, 2.35e-3, 8.35e-3), False),
    ],
)
def test_tensor_cores_stay_in_their_class_however_long_the_sum(terms, errors, is_tf32):
    accuracy = Accuracy(**dict(zip(("rms_error", "scatter", "worst_error"), errors, strict=True)))
    assert within(accuracy, class_limits(terms)["tf32"]) == is_tf32
    assert within(accuracy, class_limits(terms)["bf16"])


def test_a_wrong_element_is_found_in_a_later_block(product):
    blocks, output = product
    output[100, 9] = float("inf")
    mismatch = locate(blocks, output, RELATIVE, [UNIFORM], "normal")
    assert (mismatch.index, mismatch.got, mismatch.wrong_share) == ([100, 9], None, 1 / output.numel())
    assert mismatch.heatmap[25][1] == pytest.approx(1 / 32, rel=0.01)


@pytest.mark.parametrize("shape", [(), (7,), (100_003,), (3, 5, 4001), (70, 33)])
def test_the_map_counts_every_wrong_element_whatever_the_shape(shape):
    torch.manual_seed(0)
    truth, wrong = torch.ones(shape), torch.rand(shape) < 0.5
    wrong.view(-1)[-1] = True
    mismatch = locate(
        lambda: (Block(where, block_of(truth, where)) for where in block_cuts(shape, 1000)),
        truth + wrong,
        RELATIVE,
        [UNIFORM],
        "normal",
    )
    assert mismatch.wrong_share == int(wrong.sum()) / wrong.numel()
    assert wrong[tuple(mismatch.index)]
    rows = wrong.view(-1, shape[-1] if shape else 1).double()
    first_cell = rows[: -(-len(rows) // 32), : -(-rows.shape[1] // 32)]
    assert mismatch.heatmap[0][0] == pytest.approx(float(first_cell.mean()), rel=0.01)


def test_the_fused_comparison_compiles():
    assert fused_compare.machine_code("sm_90").startswith(b"\x7fELF")


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("fault", ["none", "far", "nan", "infinite", "changed"])
def test_the_fused_comparison_agrees_with_torchs_operators(dtype, fault):
    torch.manual_seed(0)
    truth = torch.randn(1001, 701, dtype=torch.float64)
    output = (truth * (1 + 1e-3 * torch.randn_like(truth))).to(dtype).T.contiguous().T
    positions = torch.tensor([0, 400_000, truth.numel() - 1])
    values = output.flatten()[positions]
    values[2] += fault == "changed"
    output[-1, -2] += {"far": 1, "nan": math.nan, "infinite": math.inf}.get(fault, 0)
    fused_compare.kernel()

    def checked(device):
        blocks = (
            Block(where, block_of(truth, where).to(device)) for where in block_cuts(truth.shape, 300_000)
        )
        sample = Sample(positions.to(device), values.to(device))
        check = compare(blocks, output.to(device), Measure("relative", 0.5, 0.02), sample)
        return [error for _, error in check.accuracy], check.finished, check.close

    (fused, *flags), (plain, *expected) = checked("cuda"), checked("cpu")
    assert fused == pytest.approx(plain, rel=1e-6, nan_ok=True)
    assert flags == expected == [fault != "changed", fault in ("none", "changed")]


json_text = st.recursive(
    st.sampled_from(["null", "1", "-1e999", "NaN", '"exception"', '"\\ud800"', '"a\\u0000"', "9" * 30]),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{','.join(items)}]")
        | st.dictionaries(
            st.sampled_from(["failure", "kind", "message", "line", "outputs", "copy_ms"]), inner
        ).map(lambda items: "{" + ",".join(f'"{key}":{value}' for key, value in items.items()) + "}")
    ),
)


@given(st.binary() | json_text.map(str.encode))
def test_no_claim_is_a_fault_of_the_judge(packet):
    try:
        said = parse(packet)
    except Rejected as rejected:
        said = rejected.failure
        assert said.verdict in ("runtime_error", "out_of_memory", "wrong_answer", "compile_error")
    assert "\\u0000" not in said.model_dump_json()


@given(st.lists(st.integers(1, 9), max_size=4), st.integers(1, 8), st.integers(1, 40))
def test_transfers_carry_every_element_once_and_in_order(shape, blocks_each, limit):
    whole = torch.arange(math.prod(shape)).view(shape)
    shared, received = torch.empty(min(blocks_each * limit, whole.numel()), dtype=whole.dtype), []
    for transfer in transfers_of(shape, blocks_each, limit):
        for where, place in transfer:
            shared[place] = whole[where].flatten()
        received += [shared[place].clone() for _, place in transfer]
    assert torch.equal(torch.cat(received), whole.flatten())
