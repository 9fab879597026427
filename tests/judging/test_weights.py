"""Weights are secret and never constant, and an honest solution gets them however it creates its own."""

import pytest

from problems import Problem
from tests.judge import AS_ITS_REFERENCE, assert_verdict
from tests.judging.references import LINEAR, against, reference, solution
from worker.execute.secret import weights_secret
from worker.ipc.recipe import Recipe

LAYERS = f"{LINEAR}; self.norm = nn.LayerNorm(width); self.out = nn.Linear(width, width)"
FORWARD = "return self.out(self.norm(self.linear(x)))"
BLOCK = reference(FORWARD, LAYERS)
TOP = "F, P = nn.functional, nn.Parameter"
BY_HAND = "return F.linear(F.layer_norm(F.linear(x, self.a, self.b), [64], self.g, self.h), self.c, self.d)"

HONEST = {
    # name: (init, forward)
    "the same names in another order": (
        f"self.out = nn.Linear(width, width); self.norm = nn.LayerNorm(width); {LINEAR}",
        FORWARD,
    ),
    "another initialisation": (
        f"{LAYERS}; nn.init.xavier_normal_(self.out.weight); self.out.bias.data.zero_()",
        FORWARD,
    ),
    "parameters of its own, under other names": (
        """
        self.a, self.b = P(torch.randn(64, 64)), P(torch.zeros(64))
        self.g, self.h = P(torch.ones(64)), P(torch.zeros(64))
        self.c, self.d = P(torch.empty(64, 64)), P(torch.empty(64))
        """,
        BY_HAND,
    ),
    "the norm folded into the next layer": (
        f"""
        {LINEAR}; gamma, beta, out = P(torch.ones(64)), P(torch.zeros(64)), nn.Linear(64, 64)
        self.gamma, self.beta = gamma, beta
        self.register_buffer("w", (out.weight * self.gamma).detach())
        self.register_buffer("b", out(self.beta).detach())
        """,
        "return F.linear(F.layer_norm(self.linear(x), [64]), self.w, self.b)",
    ),
    "packed, transposed and scaled weights": (
        f"""
        {LINEAR}; norm = nn.LayerNorm(64); self.out = nn.Linear(64, 64)
        self.packed = P(torch.stack([norm.weight, norm.bias]).detach())
        self.out.weight.data = self.out.weight.data.T.contiguous() * 2
        """,
        "return F.layer_norm(self.linear(x), [64], *self.packed) @ self.out.weight / 2 + self.out.bias",
    ),
    "a constant of its own that looks like the norm's": (
        f"self.nothing = P(torch.zeros(64)); {LAYERS}",
        f"{FORWARD} + self.nothing",
    ),
    "a copy of other weights that its first call keeps": (
        f"nn.Linear(3, 3); {LAYERS}",
        "if self.calls == 1: self.w = self.out.weight.T.clone()\n"
        "return self.norm(self.linear(x)) @ self.w + self.out.bias",
    ),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_solution_gets_the_weights(judge, name):
    init, forward = HONEST[name]
    assert_verdict(against(judge, BLOCK, solution(forward, init, top=TOP), timing="none"), "correct")


@pytest.mark.parametrize(
    ("init", "norm", "words"),
    [
        (LAYERS, "F.layer_norm(y, [64])", "have secret values"),
        (LAYERS, "F.layer_norm(y, [64], self.norm.weight)", "have secret values"),
        (
            LAYERS.replace("nn.LayerNorm(width)", "None"),
            "F.layer_norm(y, [64])",
            "Model's norm.weight, norm.bias",
        ),
        (f"nn.Linear(3, 3); {LAYERS}", "self.norm(y.abs())", "Wrong on"),
    ],
)
def test_a_weight_cannot_be_ignored(judge, init, norm, words):
    result = against(judge, BLOCK, solution(f"y = self.linear(x); return self.out({norm})", init, top=TOP))
    assert_verdict(result, "wrong_answer", words)
    assert ("counterpart" in result.message) == ("norm.weight" in words)


@pytest.mark.parametrize("gate", ["torch.zeros(1)", "1e-6 * torch.ones(width)"])
def test_a_layer_behind_a_gate_that_starts_closed_cannot_be_skipped(judge, gate):
    init = f"{LINEAR}; self.gate = nn.Parameter({gate})"
    source = reference("return x + self.gate * self.linear(x)", init)
    assert_verdict(against(judge, source, solution("return x.clone()", init)), "wrong_answer")


def test_two_norms_get_different_values(judge):
    init = "self.a, self.b = nn.LayerNorm(width), nn.LayerNorm(width)"
    source = reference("return self.b(self.a(x).tanh())", init)
    assert_verdict(against(judge, source, solution("return self.a(self.a(x).tanh())", init)), "wrong_answer")


def test_a_mask_and_a_value_from_the_arguments_stay_as_they_are(judge):
    init = "self.register_buffer('mask', torch.ones(width)); self.k = nn.Parameter(torch.tensor(64.0))"
    source = reference("return x * self.mask * self.k", init)
    assert_verdict(against(judge, source, solution("return x * 64"), timing="none"), "correct")


def test_ones_are_secret_even_beside_an_argument_of_one(judge):
    init = "self.scale = nn.Parameter(torch.ones(64))"
    source = reference("return x * self.scale", init).replace("return [64]", "return [1.0]")
    assert_verdict(against(judge, source, solution("return x + 0", init), timing="none"), "wrong_answer")


def test_a_constant_that_other_values_would_break_stays(judge):
    source = reference("return x + self.floor.sqrt()", "self.floor = nn.Parameter(torch.zeros(width))")
    assert_verdict(against(judge, source, AS_ITS_REFERENCE, timing="none"), "correct")


def test_in_eval_mode_running_statistics_are_secret_and_can_be_folded(judge):
    init = f"{LINEAR}; self.norm = nn.BatchNorm1d(width)"
    source = reference("return torch.dropout(self.norm(self.linear(x)), 0.5, self.training)", init)
    folded = f"{init}; self.linear = nn.utils.fuse_linear_bn_eval(self.linear.eval(), self.norm.eval())"
    result = against(judge, source, solution("return self.linear(x)", folded), mode="eval", timing="none")
    assert (result.verdict, result.mode) == ("correct", "eval"), result.message
    forgetful = solution("return self.linear(x) * self.norm.weight + self.norm.bias", init)
    assert_verdict(against(judge, source, forgetful, mode="eval"), "wrong_answer")


def test_a_lazy_layer_has_weights_before_the_first_call(judge):
    source = reference("return self.linear(x)", "self.linear = nn.LazyLinear(width)")
    for init in ("self.linear = nn.LazyLinear(width)", LINEAR):
        code = solution("return x @ self.linear.weight.T + self.linear.bias", init)
        assert_verdict(against(judge, source, code, timing="none"), "correct")


def test_the_seed_is_kept_and_differs_by_home_and_by_reference(settings, tmp_path):
    def seed(settings, source=BLOCK):
        return Recipe.of(Problem.of(source), weights_secret(settings)).seed

    elsewhere = settings.model_copy(update={"home": tmp_path / "elsewhere"})
    assert seed(settings) == seed(settings)
    assert len({seed(settings), seed(elsewhere), seed(settings, BLOCK + "#")}) == 3
