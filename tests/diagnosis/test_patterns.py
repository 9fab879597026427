"""Planted faults, each on top of the rounding of every precision class."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.compare.blocks import Block, block_cuts, block_of
from worker.compare.measure import Measure
from worker.compare.tolerances import EXACT, class_limits
from worker.referee.mismatch import locate

LIMITS = list(class_limits(512).values())
GENERATOR = torch.Generator().manual_seed(0)
A, B, OTHER = (torch.randn(shape, generator=GENERATOR) for shape in ((100, 512), (512, 150), (100, 150)))
TRUTH = A.double() @ B.double()
UNWRITTEN = torch.tensor(-1, dtype=torch.int32).view(torch.float32)
ROUNDED = {
    "fp32": lambda a, b: a @ b,
    "tf32": lambda a, b: a.half().float() @ b.half().float(),
    "bf16": lambda a, b: a.bfloat16().float() @ b.bfloat16().float(),
}


def located(output, truth=TRUTH, measure="relative", limits=LIMITS, block=4000):
    def blocks():
        return (Block(where, block_of(truth, where)) for where in block_cuts(truth.shape, block))

    return locate(blocks, output, Measure(measure), limits, "normal")


def put(output, value, *places):
    for place in places:
        output[place] = value[place] if getattr(value, "ndim", 0) else value
    return output


ALL = slice(None)
FAULTS = {
    "last row": (lambda C, mm: put(C, 0, 99), "rows", "zero", "the last row (99).", 0.01),
    "last columns": (
        lambda C, mm: put(C, UNWRITTEN, (ALL, slice(144, None))),
        *("columns", "unwritten", "the last 6 columns (144 to 149).", 0.04),
    ),
    "most rows": (lambda C, mm: put(C, 0, slice(32, None)), "rows", "zero", "last 68 rows (32 to 99)", 0.68),
    "grid rounded down": (
        lambda C, mm: put(C, 0, slice(96, None), (ALL, slice(128, None))),
        *("edges", "zero", "only the first 96 by 128 are right", 1 - 96 * 128 / 15000),
    ),
    "one block launched": (
        lambda C, mm: put(C, UNWRITTEN, slice(16, None), (ALL, slice(16, None))),
        *("edges", "unwritten", "only the first 16 by 16 are right", 1 - 256 / 15000),
    ),
    "one tile": (
        lambda C, mm: put(C, 22 * OTHER, (slice(32, 64), slice(16, 32))),
        *("tile", "unrelated", "rows 32 to 63, and there in columns 16 to 31.", 512 / 15000),
    ),
    "every fourth column": (
        lambda C, mm: put(C, 0, (ALL, slice(3, None, 4))),
        *("stripes", "zero", "columns whose index modulo 4 is 3.", 37 / 150),
    ),
    "never written": (lambda C, mm: put(C, UNWRITTEN, ALL), "everywhere", "unwritten", "never set", 1),
    "overflow": (lambda C, mm: C * 1e38 * 1e38, "everywhere", "not_finite", "overflow", 1),
    "scaled": (lambda C, mm: C / 2, "everywhere", "scaled", "times 0.5", 1),
    "offset": (lambda C, mm: C + 3, "everywhere", "offset", "plus 3", 1),
    "bias": (
        lambda C, mm: C + 5 * OTHER[0],
        "everywhere",
        "offset",
        "dimension 1, as from a missing bias",
        1,
    ),
    "constant": (lambda C, mm: C * 0 + 7, "everywhere", "constant", "all equal 7.", 1),
    "transposed": (lambda C, mm: C.T.reshape(C.shape), "everywhere", "transposed", "transposed", 1),
    "shifted": (lambda C, mm: C.roll(1, 1), "everywhere", "shifted", "dimension 1 that is 1 too high", 1),
    "last term": (lambda C, mm: mm(A[:, :-1], B[:-1]), "everywhere", "slightly_off", "dropped", 1),
    "half the terms": (lambda C, mm: mm(A[:, :256], B[:256]), "everywhere", "far_off", "far off", 1),
    "wrong indices": (lambda C, mm: mm(A, B.T.reshape(B.shape)), "everywhere", "unrelated", "indices", 1),
    "sporadic": (lambda C, mm: C + 9 * OTHER * (OTHER > 2), "scattered", "far_off", "scattered", 0.023),
}


@pytest.mark.parametrize("precision", ROUNDED)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gets_its_pattern_and_its_share(fault, precision):
    spoil, region, values, words, share = FAULTS[fault]
    mismatch = located(spoil(ROUNDED[precision](A, B), ROUNDED[precision]))
    assert (mismatch.region, mismatch.values) == (region, values), mismatch.pattern
    assert words in mismatch.pattern
    assert mismatch.wrong_share == pytest.approx(share, rel=0.07)


@pytest.mark.parametrize("terms", [8, 64, 8192, 30_000])
def test_a_dropped_term_spoils_nearly_every_element_however_long_the_sum(terms):
    a, b = (torch.randn(shape, generator=GENERATOR) for shape in ((32, terms), (terms, 32)))
    mismatch = located(a[:, 1:] @ b[1:], a.double() @ b.double())
    assert mismatch.region == "everywhere" and mismatch.wrong_share > 0.9


def test_a_slightly_wrong_constant_is_named():
    assert "times 1.000507." in located(OTHER * torch.pi, OTHER.double() * 3.14).pattern


def test_a_missing_mask_and_a_missing_relu_are_named():
    square = TRUTH[:, :100]
    assert located(square.float(), square.triu()).pattern.startswith(
        "They lie below the diagonal. They should"
    )
    assert located(square.float(), square.relu()).values == "not_zero"


def test_other_shapes_are_worded_in_their_own_terms():
    batch, long = TRUTH.view(10, 10, 150), torch.ones(2**20 + 5)
    assert (
        "the last 9 slices of dimension 0 (1 to 9)"
        in located(put(batch.float(), 0, slice(1, None)), batch).pattern
    )
    tail = located(put(long.clone(), 0, slice(-5, None)), long, block=2**19)
    assert tail.region == "run" and "the last 5 elements" in tail.pattern
    assert located(torch.tensor(2.0), torch.tensor(1.0)).pattern == ""
    labels = torch.arange(100) % 7
    assert located(labels + 1, labels, "equal", [EXACT]).values == "offset"


@settings(max_examples=40)
@given(st.lists(st.integers(1, 12), max_size=4), st.floats(0, 1), st.integers(0, 99))
def test_any_planted_elements_are_counted_exactly(shape, share, seed):
    random = torch.Generator().manual_seed(seed)
    truth, wrong = 1 + torch.rand(shape, generator=random), torch.rand(shape, generator=random) < share
    mismatch = located(truth * ~wrong, truth, block=500)
    assert mismatch.wrong_share == int(wrong.sum()) / wrong.numel()
    assert mismatch.values == ("zero" if wrong.any() else None)


def test_a_few_huge_values_among_alike_ones_are_not_taken_for_moved_ones():
    truth = 1 + 0.5 * OTHER.double().tanh()
    output = truth.float().where(OTHER < 2.9, 1e4 * (2 + TRUTH.float().abs()))
    assert located(output, truth).values not in ("transposed", "shifted")
