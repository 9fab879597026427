"""The judge changes inputs to find limits. That neither hides a fault nor blames the reference."""

import math

import pytest
import torch

from tests.judge import assert_verdict
from tests.judging.references import against, reference, solution
from worker.oracle.noise import ChangeableInput
from worker.oracle.thresholds import ExactThresholds

REFERENCES = {
    "probabilities": (
        "(torch.rand(512, 512) * 1.1).clamp(0.1, 1), torch.ones(512, 512)",
        "out = nn.functional.binary_cross_entropy(x, y, reduction='none')",
    ),
    "a mask of floats": (
        "torch.randn(256, 128), torch.randint(2, [256, 128]).float()",
        "out = torch.where(y == 1, x.sin(), x.cos())",
    ),
    "a mask of fractions": (
        "torch.randn(256, 128), torch.randint(3, [256, 128]) / 2",
        "out = torch.where(y == 0.5, x.sin(), x.cos())",
    ),
    "a mark among other values": (
        "torch.randn(256, 128), (1 + torch.rand(256, 128)).index_fill(1, torch.arange(20), 1.5)",
        "out = torch.where(y == 1.5, x.sin(), x.cos())",
    ),
    "a threshold": (
        "torch.randn(256, 128), 1 + torch.rand(256, 128)",
        "out = torch.where(y > 1.5, x.sin(), x.cos())",
    ),
    "a floor": ("torch.randn(1024, 512), 0.5 + 2 * torch.rand(1024, 512)", "out = x.sin() + y.floor()"),
    "a Cholesky factor": (
        "(a := torch.randn(64, 16)) @ a.T + torch.eye(64), torch.randn(64, 64)",
        "out = torch.linalg.cholesky((x + x.T) / 2) * y",
    ),
    "an assertion": (
        "(a := torch.randn(128, 128)) + a.T, torch.randn(128, 128)",
        "assert x.equal(x.T); out = x.sin() * y",
    ),
}
HALF, GRADIENTS = {"dtype": "bf16"}, {"gradients": True}
CASES = [
    ("probabilities", {}, 0.01),
    ("probabilities", HALF, 0.3),
    ("probabilities", GRADIENTS, 0.5),
    ("a mask of floats", HALF, 0.5),
    ("a mask of fractions", HALF, 0.5),
    ("a mark among other values", HALF, 0.5),
    ("a threshold", HALF, 0.5),
    ("a floor", {"dtype": "fp16"}, 0.5),
    ("a Cholesky factor", {}, 0.5),
    ("an assertion", HALF, 0.5),
    ("an assertion", GRADIENTS, 0.5),
]


@pytest.mark.parametrize(("name", "options", "wrong_by"), CASES, ids=str)
def test_one_wrong_element_fails_and_the_reference_passes(judge, name, options, wrong_by):
    inputs, forward = REFERENCES[name]
    source = reference(f"{forward}\nreturn out", inputs=f"[{inputs}]", arguments="x, y")
    for error, verdict in ((0, "correct"), (wrong_by, "wrong_answer")):
        code = solution(f"{forward}\nout = out.clone(); out[0, 0] += {error}\nreturn out", arguments="x, y")
        result = against(judge, source, code, timing="none", **options)
        assert_verdict(result, verdict)
        assert not result.weak


def test_a_kernel_may_round_otherwise_before_a_threshold(judge):
    forward = "return torch.where({} > 1.5, x.sin(), x.cos())"
    inputs = "[torch.randn(1024, 512), 1 + torch.rand(1024, 512)]"
    source = reference(forward.format("y.float() * 1.001"), inputs=inputs, arguments="x, y")
    one_crosses = "y = y.flatten().clone(); y[(y == 1.5).int().argmax()] = 1.49; y = y.view_as(x)\n"
    code = solution(one_crosses + forward.format("y.float() * 1.001"), arguments="x, y")
    assert_verdict(against(judge, source, code, timing="none", **HALF), "correct")


@pytest.mark.parametrize(
    ("expression", "crosses"),
    [
        ("y > 1.5", False),
        ("y.float().chunk(2, 1)[1].neg().abs() <= 1", False),
        ("y.T.contiguous()[3:, ::2].floor()", False),
        ("y[1:] >= y[:-1]", False),
        ("y.long()", False),
        ("torch.nn.functional.hardshrink(y, 1.5)", False),
        ("y * 1.1 > 1.5", True),
        ("y.clone().mul_(1.1) > 1.5", True),
        ("y.float().to(torch.float8_e4m3fn).float() > 1.5", True),
        ("y == y.amax(1, keepdim=True)", True),
        ("y.float()", True),
    ],
)
def test_noise_crosses_a_threshold_only_after_a_rounding(device, expression, crosses):
    drawn = torch.rand(257, 128, generator=torch.Generator().manual_seed(0))
    original = (3 * drawn).to(device, torch.bfloat16)[1:]
    noisy = ChangeableInput(original).noisy()
    clean, changed = (eval(expression, {"torch": torch, "y": each}) for each in (original, noisy))
    assert not clean.equal(changed)
    with ExactThresholds([(noisy, original)]):
        found = eval(expression, {"torch": torch, "y": noisy})
    assert found.equal(changed if crosses else clean)


def test_noise_leaves_nan_and_masks_where_they_are():
    drawn = torch.randn(64, generator=torch.Generator().manual_seed(0)).half()
    for odd in (math.nan, -math.inf, -65504):
        before = torch.cat([drawn, drawn.new_full([64], odd)])
        after = ChangeableInput(before).noisy()
        assert not after[:64].equal(drawn)
        assert torch.allclose(after, before, rtol=2**-9, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_labels_stay_and_values_that_repeat_by_chance_do_not(device, dtype):
    def moved(values):
        values = values.to(device, dtype)
        return (ChangeableInput(values).changed(lambda each: each * 1.01) != values).cpu()

    generator = torch.Generator().manual_seed(0)
    for shape in ([1, 256], [1, 7168], [512, 1024]):
        normal, uniform = torch.randn(shape, generator=generator), torch.rand(shape, generator=generator)
        for drawn in (normal, uniform, normal + 16, 1 + normal / 10):
            assert moved(drawn).float().mean() > 0.9
        assert not moved((uniform * 8).floor() / 10).any()
        assert not moved((normal * 50_000).round().clamp(-60_000, 60_000)).any()
        marked = moved(normal.masked_fill(marks := uniform < 0.05, -0.3))
        assert not marked[marks].any()
        assert marked[~marks].float().mean() > 0.9
