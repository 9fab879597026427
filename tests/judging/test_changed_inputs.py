"""The judge changes inputs to find limits. That neither hides a fault nor blames the reference."""

import math

import pytest
import torch

from tests.judge import assert_verdict
from tests.judging.references import against, reference, solution
from worker.model.inputs import CallInputs
from worker.oracle.honest import noisy_inputs

REFERENCES = {
    "probabilities": (
        "(torch.rand(512, 512) * 1.1).clamp(0.1, 1), torch.ones(512, 512)",
        "out = nn.functional.binary_cross_entropy(x, y, reduction='none')",
    ),
    "a mask of floats": (
        "torch.randn(256, 128), torch.randint(2, [256, 128]).float()",
        "out = torch.where(y == 1, x.sin(), x.cos())",
    ),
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


def test_noise_leaves_nan_and_masks_where_they_are():
    drawn = torch.randn(64, generator=torch.Generator().manual_seed(0)).half()
    given = [torch.cat([drawn, drawn.new_full([64], odd)]) for odd in (math.nan, -math.inf, -65504)]
    for before, after in zip(given, noisy_inputs(CallInputs(given, [])).tensors, strict=True):
        assert not after[:64].equal(drawn)
        assert torch.allclose(after, before, rtol=2**-9, equal_nan=True)
