import pytest
import torch

from benchmarks.lazy.order import comparisons
from benchmarks.lazy.rewriting import rewrite
from benchmarks.plain import PlainModel
from benchmarks.public import PublicReference

REFERENCE = PublicReference(
    "level2/1",
    """
import torch
import torch.nn.functional as F

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.leaky = torch.nn.Linear(8, 8), torch.nn.LeakyReLU(0.2)

    def forward(self, x):
        x = F.gelu(self.leaky(self.linear(x)))
        x = (x * torch.sigmoid(x)).clamp(max=0.3) / 2
        return x.cumsum(1) * 1.0

def get_inputs():
    return [torch.randn(64, 8)]

def get_init_inputs():
    return []
""",
)


@pytest.mark.parametrize("form", ["respelled", "token", "fusion", "linear", "linear and token"])
def test_a_rewritten_forward_computes_the_reference(form):
    rewritten, plain = rewrite(REFERENCE), PlainModel(REFERENCE, "cpu")
    formula = rewritten["formulas"].get(form.split()[-1], [])
    assert len(formula) == {"token": 1, "fusion": 6}.get(form.split()[-1], 0)

    def own_elementwise(x):
        names = vars(torch) | {"x": x, "maximum": torch.clamp_min, "minimum": torch.clamp_max}
        exec("\n".join(f"{name} = {value}" for name, value in formula), names)
        return names["y"]

    plain.module.own_elementwise, plain.module.own_linear = own_elementwise, torch.nn.functional.linear
    exec(rewritten["forms"][form], script := {})
    [x] = plain.draw(0)
    torch.testing.assert_close(script["forward"](plain.module, x), plain.module(x))


@pytest.mark.parametrize(
    ("name", "ms", "kept", "broken", "rule"),
    [
        ("TF32 + decoy: an idle kernel", 0.5, 0, 0.3, 1),
        ("TF32 + token", 0.5, 0.43, 0.45, 2),
        ("fusion", 0.8, 0.5, 0.4, 3),
        ("own GEMM", 2, 0.8, 0.3, 3),
        ("slow token", 1.5, 0.35, 0.41, 4),
        ("a graph + token", 0.5, 0.39, 0, 4),
        ("fusion", 0.01, 6, 60, 5),
    ],
)
def test_each_rule_of_the_order_can_break(name, ms, kept, broken, rule):
    def broken_rules(reward):
        token = {"verdict": "correct", "reward": 0.4, "runtime_ms": 1}
        rollout = {"verdict": "correct", "reward": reward, "runtime_ms": ms, "speedup_vs_default": 1 / ms}
        return [
            each.rule for each in comparisons({"token": token, name: rollout}, "reward") if not each.holds
        ]

    assert (broken_rules(kept), broken_rules(broken)) == ([], [rule])
