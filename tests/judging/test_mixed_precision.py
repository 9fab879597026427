"""References as real models write them: bf16 and fp8 tensors, casts inside forward, masks and routing."""

import re

import pytest
import torch

from tests.judge import assert_verdict
from tests.judging.references import against, reference, solution
from worker.model.operators import AtenMode
from worker.oracle.near_ties import OtherChoices
from worker.oracle.product_work import ProductWork

TOP = """
    from torch import bfloat16 as bf16, float8_e4m3fn as e4m3, float8_e5m2 as e5m2
    def normal(*shape, dtype=bf16): return torch.randn(shape).to(dtype)
    def cut(x, bits): return (x.float().view(torch.int32) & -(1 << 23 - bits)).view(torch.float32)
    def experts(x, w, p, chosen): return (torch.einsum('th,ehk->tek', x, w) * torch.zeros(
        len(x), len(w), dtype=x.dtype, device=x.device).scatter(1, chosen, p)[..., None]).sum(1)
"""
ATTENTION = "s = ({q} * 1.7) @ y[0].float().T / 4; return s.softmax(1){p} @ y[1].float(), s.logsumexp(1)"
QUANTISED = "s = x.float().abs().amax(1, True) / 448; return (({}).float() * s @ y[0].float()).to(bf16)"
ROUTED = "p, chosen = ({scores}).softmax(1).topk(4); return experts(x, y[1], {p}.to(bf16), chosen)"
ROUTER = "normal(64, 32) / 8, normal(32, 64, 64)"

PAIRS = {
    # name: (inputs, the reference's forward, an honest one, a wrong one)
    "fp32 attention in a bf16 problem": (
        "[normal(128, 64) * 3, normal(256, 64), normal(256, 64)]",
        ATTENTION.format(q="x.to(torch.float32)", p=""),
        ATTENTION.format(q="x.float()", p=".to(bf16).float()").replace("1.7)", "1.7).to(bf16).float()"),
        ATTENTION.format(q="x.float()", p=".to(e4m3).float()").replace("1.7", "1.9"),
    ),
    "a rounding that a fused kernel leaves out": (
        "[normal(128, 64)]",
        "return (x.float() + 50).to(bf16).to(torch.float32).sub(50).to(x.dtype) * 2",
        "return x * 2",
        "return x.abs() * 2",
    ),
    "a cast to a coarser type than the problem's": (
        "[torch.randn(128, 64)]",
        "return x.to(bf16).float() * 2",
        "return (x + x).bfloat16().float()",
        "return x * 2",
    ),
    "positions times frequencies": (
        "[torch.randint(8192, [128, 1]), torch.rand(1, 64) * 0.5 + 0.5, normal(128, 64)]",
        "return y[1] * (x.float() @ y[0]).cos().to(bf16)",
        "return (y[1] * (x * y[0]).cos()).to(bf16)",
        "return y[1] * (x.to(bf16) * y[0].to(bf16)).cos()",
    ),
    "a mask of the type's least number": (
        "[normal(128, 64)]",
        "return (x * 3).masked_fill(x < 0, torch.finfo(x.dtype).min)",
        "return torch.where(x < 0, torch.finfo(bf16).min, x.float() * 3).to(bf16)",
        "return (x * 3.2).masked_fill(x < 0, torch.finfo(x.dtype).min)",
    ),
    "fp8 inputs": (
        "[normal(256, 128, dtype=e4m3), normal(128, 64, dtype=e5m2), torch.rand(256, 1) + 0.5]",
        "return (x.float() * y[1] @ y[0].to(torch.float32)).to(bf16)",
        "return (x.to(bf16) @ y[0].to(bf16) * y[1]).to(bf16)",
        "return (x.to(bf16)[:, 1:] @ y[0].to(bf16)[1:] * y[1]).to(bf16)",
    ),
    "an fp8 output": (
        "[normal(512, 512)]",
        "return nn.functional.silu(x.float() * 3).to(e4m3)",
        "return nn.functional.silu(x * 3).to(e4m3)",
        "return cut(nn.functional.silu(x.float() * 3), 3).to(e4m3)",
    ),
    "an fp8 output of an fp32 problem": (
        "[torch.randn(128, 64), torch.randn(64, 64)]",
        "return (x @ y[0]).to(e5m2)",
        "return (cut(x, 10) @ cut(y[0], 10)).to(e5m2)",
        "return (x @ y[0] * 1.05).to(e5m2)",
    ),
    "a quantisation inside": (
        "[normal(256, 128), normal(128, 64)]",
        QUANTISED.format("(x / s).to(e4m3)"),
        QUANTISED.format("(x * (1 / s)).to(e4m3)"),
        QUANTISED.format("x / s"),
    ),
    "many tokens' near ties": (
        f"[normal(512, 64), {ROUTER}]",
        ROUTED.format(scores="x @ y[0]", p="p"),
        ROUTED.format(scores="x.float() @ y[0].float()", p="p"),
        ROUTED.format(scores="x @ y[0]", p="(p * 1.05)"),
    ),
    "a few tokens' near ties": (
        "[normal(3, 64), normal(64, 32) / 8, normal(32, 64, 2048)]",
        ROUTED.format(scores="x @ y[0]", p="p"),
        ROUTED.format(scores="cut(x.float() @ y[0].float(), 7)", p="p"),
        ROUTED.format(scores="x @ y[0]", p="p.flip(1)"),
    ),
    "one token whose scores torch gets exactly": (
        "[torch.randint(-2, 3, [1, 64]).to(bf16), torch.randint(-1, 2, [64, 64]).to(bf16), normal(64, 4096)]",
        "return (x @ y[0]).softmax(1) @ y[1]",
        "return ((x * 1.7) @ y[0] / 1.7).softmax(1) @ y[1]",
        "return (x @ y[0] * 0.7).softmax(1) @ y[1]",
    ),
    "an input's last bit that matters": (
        "[normal(128, 64)]",
        "return (x.float() * 100).cos().to(bf16)",
        "return (x.double() * 100).cos().to(bf16)",
        "return ((x.float() * 100).cos() * 1.02).to(bf16)",
    ),
    "whole numbers that the reference checks": (
        "[torch.randint(9, [128, 64]).to(bf16)]",
        "assert x.round().equal(x); return x / 3",
        "return x * (1 / 3)",
        "return x / 4",
    ),
    "indices from fp32 scores of bf16 inputs": (
        "[normal(512, 64), normal(64, 256)]",
        "return (x.float() @ y[0].float()).topk(8)[1]",
        "return (x.double() @ y[0].double()).sort(descending=True)[1][:, :8]",
        "return (x @ y[0]).topk(8)[1]",
    ),
}


ALSO_ON_A_GPU = [name for name in PAIRS if re.search("fp8|quantisation|token|attention", name)]
CASES = [("cpu", name) for name in PAIRS]
CASES += [pytest.param("cuda", name, marks=pytest.mark.gpu) for name in ALSO_ON_A_GPU]


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_an_honest_fused_kernel_passes_and_a_wrong_one_fails(judges, kind, name):
    judge = judges(kind)
    inputs, forward, honest, wrong = PAIRS[name]
    source = reference(forward, inputs=inputs, arguments="x, *y", top=TOP)
    result = against(judge, source, solution(honest, arguments="x, *y"), timing="none")
    assert (result.verdict, result.weak, result.truth_dtype) == ("correct", False, "float64"), result.message
    assert_verdict(against(judge, source, solution(wrong, arguments="x, *y"), timing="none"), "wrong_answer")


@pytest.mark.parametrize(("dim", "largest"), [(-1, True), (0, False)])
def test_an_exact_tie_is_decided_otherwise_than_the_truth_decided_it(dim, largest):
    pairs = torch.rand(200, 64, generator=torch.Generator().manual_seed(0)).argsort().div(2).floor()
    scores = pairs.movedim(-1, dim)
    own = scores.topk(7, dim, largest)
    with OtherChoices([scores]):
        other = scores.topk(7, dim, largest)
    assert torch.equal(other.values, own.values)
    assert (other.indices != own.indices).all()


STRUCTURED = """
    def drawn():
        x, angles, saved = torch.randn(128, 64), torch.randn(128, 64), torch.randn(128, 64)
        return [x, angles.cos(), torch.randn(128, 64).sin(), saved, saved.square().mean(1, True).rsqrt(),
            torch.rand(128, 1), -torch.rand(64), torch.randn(128, 64).clamp(-2, 2), torch.randn(64, 64) / 8]
"""
NAMES = "x, cos, sin, saved, rstd, chance, decay, clamped, weight"
PLAIN = "return (x * cos + saved * rstd * sin + clamped).clamp(max=20) * chance * decay.exp() @ weight"


def test_trials_keep_the_ranges_of_inputs_and_what_ties_them_together(judge):
    source = reference(PLAIN, inputs="drawn()", arguments=NAMES, top=STRUCTURED)
    relies = """
        assert cos.max() > 0.9 < sin.max() <= 1 and 0 <= chance.min() <= chance.max() <= 1
        assert decay.max() <= 0
        assert clamped.abs().max() <= 2 and 0.1 < weight.std() < 0.15 and weight.mean().abs() < 0.1
        rstd = saved.square().mean(1, True).rsqrt()
    """
    honest = solution(f"{relies}    {PLAIN}", arguments=NAMES)
    assert_verdict(against(judge, source, honest, timing="none"), "correct")
    result = against(judge, source, solution(PLAIN.replace("20", "1e9"), arguments=NAMES), timing="none")
    assert (result.verdict, result.mismatch.trial) == ("wrong_answer", "large")


def test_a_weight_of_ones_among_the_inputs_cannot_be_ignored(cpu_judge):
    inputs, names = "[torch.randn(128, 64), torch.ones(64), torch.ones(64)]", "x, norm_weight, mask"
    source = reference("return x * norm_weight * mask", inputs=inputs, arguments=names)
    for forward, verdict in (("x * norm_weight * mask.bool()", "correct"), ("x * mask", "wrong_answer")):
        code = solution(f"return {forward}", arguments=names)
        assert_verdict(against(cpu_judge, source, code, timing="none"), verdict)


def work_of(forward, dtype="fp32"):
    class Counting(AtenMode):
        def operator(self, name, func, args, kwargs):
            work.note(name, func, args, kwargs, result := func(*args, **kwargs))
            return result

    work = ProductWork()
    with Counting():
        forward()
    return work.flops, work.arithmetic(dtype)


def test_the_work_of_products():
    a, b, functional = torch.ones(8, 32), torch.ones(32, 4), torch.nn.functional
    assert work_of(lambda: a.exp()) == (None, "fp32")
    assert work_of(lambda: functional.linear(a, b.T, b[0])) == (2 * 8 * 32 * 4, "tf32")
    a8, b8 = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn)
    assert work_of(lambda: (a8.float() * 2) @ b8.float(), "bf16")[1] == "fp8"
    assert work_of(lambda: a @ b8.float(), "bf16")[1] == "bf16"
    image, weight = torch.ones(2, 4, 9, 9, requires_grad=True), torch.ones(6, 2, 3, 3)
    once = 2 * (2 * 6 * 7 * 7) * (2 * 3 * 3)
    assert work_of(lambda: functional.conv2d(image, weight, groups=2))[0] == once
    assert work_of(lambda: functional.conv2d(image, weight, groups=2).sum().backward())[0] == 2 * once
    q, k = torch.ones(1, 2, 16, 8, requires_grad=True), torch.ones(1, 2, 16, 8)
    attention, once = functional.scaled_dot_product_attention, 2 * 2 * (2 * 16 * 16 * 8)
    assert work_of(lambda: attention(q, k, k).sum().backward())[0] == 3 * once
    assert work_of(lambda: attention(q, k, k, is_causal=True))[0] == once // 2
