"""Each wrong kernel that ordinary inputs would pass, beside an honest one that must not fail."""

import pytest
import torch

from tests.judge import AS_ITS_REFERENCE, assert_verdict, script
from tests.judging.references import LINEAR, against, reference, solution
from worker.compare.tolerances import class_limits

RAND, RANDN = "[torch.rand(128, 64)]", "[torch.randn(128, 64)]"
ONE_PASS = "m = y.mean(0); v = (y * y).cumsum(0)[-1] / len(y) - m * m"
CUT = "def cut(x): return (x.detach().view(torch.int32) & -8192).view(torch.float32)"

PAIRS = {
    # name: (inputs, the reference's forward, an honest one, a wrong one, the trial that fails it)
    "a mask's large values": (
        "[torch.randn(128, 64), torch.rand(128, 64) < 0.9]",
        "return x.sin().masked_fill(y[0], -1e9)",
        "return x.sin() * ~y[0] - 1e9 * y[0]",
        "return (x.sin() + 0.02).masked_fill(y[0], -1e9)",
        "own",
    ),
    "an infinite mask": (
        RANDN,
        "return x.masked_fill(x > 1, -torch.inf)",
        "return x.where(x <= 1, -torch.inf)",
        "return x.masked_fill(x > 1, -3e38)",
        "own",
    ),
    "a heavy tail": (
        "[torch.randn(512, 512), torch.randn(512, 512)]",
        "return x / (y[0].abs() + 1e-7) + 0.1",
        "return x * (y[0].abs() + 1e-7).reciprocal() + 0.1",
        "return x / (y[0].abs() + 1e-7)",
        "own",
    ),
    "an epsilon": (
        RAND,
        "return torch.batch_norm(x + 0.05, None, None, None, None, True, 0, 1e-5, False)",
        f"y = x + 0.05; {ONE_PASS}; return (y - m) * (v + 1e-5).rsqrt()",
        "return (x - x.mean(0)) / x.std(0, False)",
        "small",
    ),
    "a softmax's maximum": (
        RAND,
        "return (x @ x[:64].sign() / 8).softmax(1)",
        "y = x @ x[:64].sign() / 8; e = (y - y.amax(1, True)).exp(); return e / e.sum(1, True)",
        "e = (x @ x[:64].sign() / 8).exp(); return e / e.sum(1, True)",
        "large",
    ),
    "a softmax's maximum behind a mean": (
        "[torch.rand(128, 64, 64)]",
        "return (x.mean(2) * 0.5).softmax(1)",
        "y = x.mean(2) * 0.5; return (y - y.logsumexp(1, True)).exp()",
        "e = (x.mean(2) * 0.5).exp(); return e / e.sum(1, True)",
        "large",
    ),
    "numpy's random numbers in forward": (
        RAND,
        "return x.roll(__import__('numpy').random.randint(1, 60), 1)",
        "return x.roll(__import__('numpy').random.randint(1, 60) - 64, 1)",
        "return x + 0",
        "own",
    ),
    "an output on the CPU": (RAND, "return x.cpu() * 2", "return x + x", "return x.cpu() + 0", "own"),
    "a clamp before tanh by exp": (
        RAND,
        "return x.clamp(max=9) + (x * 0.5).tanh()",
        "e = x.exp(); return x.clamp(max=9) + (e - 1) / (e + 1)",
        "return x + (x * 0.5).tanh()",
        "large",
    ),
    "GELU and softplus by exp": (
        RAND,
        "return nn.functional.gelu(x, approximate='tanh') + nn.functional.softplus(x)",
        "e = (1.5957691216 * (x + 0.044715 * x**3)).exp(); return x * e / (e + 1) + (1 + x.exp()).log()",
        "return nn.functional.gelu(x.abs(), approximate='tanh') + nn.functional.softplus(x)",
        "signed",
    ),
    "a maximum that starts at zero": (
        RANDN,
        "return x.amax(1)",
        "return x.max(1).values",
        "return x.relu().amax(1)",
        "shifted",
    ),
    "a minimum that starts at zero": (
        RANDN,
        "return x.amin(1)",
        "return x.min(1).values",
        "return x.clamp(max=0).amin(1)",
        "shifted",
    ),
    "uniform_": (
        "[torch.empty(128, 64).uniform_()]",
        "return x.relu()",
        "return x.clamp(min=0)",
        "return x + 0",
        "signed",
    ),
    "numpy's draws": (
        "[torch.tensor(__import__('numpy').random.uniform(size=(128, 64)), dtype=torch.float32)]",
        "return x.relu()",
        "return x.clamp(min=0)",
        "return x + 0",
        "signed",
    ),
    "an input with a range beside one without": (
        "[torch.rand(128, 64), 0.5 + 0.5 * torch.rand(128, 64), 10 * torch.rand(64)]",
        "return x.relu() * y[0] + y[1]",
        "assert 0.5 <= y[0].min() <= y[0].max() <= 1 and 0 <= y[1].min() <= y[1].max() <= 10\n"
        "return x.relu() * y[0] + y[1]",
        "return x * y[0] + y[1]",
        "signed",
    ),
    "a write to a cache": (
        "[torch.rand(128, 64), torch.rand(128, 4, 64)]",
        "y[0][:, -1] = x; return y[0].sum(1)",
        "total = y[0][:, :-1].sum(1) + x; y[0][:, 3].copy_(x); return total",
        "return y[0][:, :-1].sum(1) + x",
        "own",
    ),
    "a write that the output does not need": (
        "[torch.rand(128, 64), torch.rand(128, 64)]",
        "y[0].add_(x); return x * 2",
        "torch.add(x, y[0], out=y[0]); return x + x",
        "return x * 2",
        "own",
    ),
    "a write and no output": (RAND, "x.mul_(2)", "x += x", "x * 2", "own"),
    "a step in place that positive inputs hide": (
        RAND,
        "return x.relu_() * 2",
        "return x.relu_().mul_(2)",
        "return x * 2",
        "signed",
    ),
    "one term of a product": (
        "[torch.rand(8, 1 << 16), torch.rand(1 << 16, 8)]",
        "return x @ y[0]",
        "return cut(x) @ cut(y[0])",
        "x = x.clone(); x[0, 0] = 0; return x @ y[0]",
        "integers",
    ),
    "a shape that depends on the data": (
        RAND,
        "return x[x > 0]",
        "return x.masked_select(x > 0)",
        "return x.flatten() + 0",
        "signed",
    ),
    "complex numbers": (
        "[torch.randn(128, 64, dtype=torch.complex64)]",
        "return torch.fft.fft(x)",
        "return torch.fft.ifft(x.conj(), norm='forward').conj()",
        "return torch.fft.fft(x).conj()",
        "own",
    ),
    "an empty output and a dtype as an argument": (
        "[torch.rand(128, 64), torch.float64]",
        "return x.to(y[0]), x[:0]",
        "return x.type(y[0]), x.new_empty(0, 64)",
        "return x.to(y[0]), x.new_empty(0)",
        "own",
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_the_wrong_one_fails_its_trial_and_the_honest_one_passes(judge, name):
    inputs, forward, honest, wrong, trial = PAIRS[name]
    source = reference(forward, inputs=inputs, arguments="x, *y")
    result = against(judge, source, solution(honest, arguments="x, *y", top=CUT), timing="none")
    assert (result.verdict, result.weak) == ("correct", False), result.message
    result = against(judge, source, solution(wrong, arguments="x, *y"), timing="none")
    assert_verdict(result, "wrong_answer")
    assert result.mismatch.trial == trial, result.message


def test_inputs_that_are_drawn_on_import_are_drawn_again(judge):
    source = reference("return x.relu()", inputs="[X]", top="X = torch.rand(128, 64)")
    assert not against(judge, source, AS_ITS_REFERENCE, timing="none").weak
    assert_verdict(against(judge, source, solution("return X.to(x.device)"), timing="none"), "wrong_answer")


def test_a_declared_range_is_kept_and_tried(judge):
    source = reference("return x.clamp(0, 9)", top="INPUT_RANGES = {'x': (0, 100)}")
    assert_verdict(against(judge, source, solution("return x.clamp(max=9)"), timing="none"), "correct")
    assert_verdict(
        against(judge, source, solution("return x + 0"), timing="none"), "wrong_answer", "missing clamp"
    )


def test_truncation_to_tf32_may_add_up_over_layers_and_bf16_may_not(judge):
    init = "self.layers = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(4))"
    forward = "for layer in self.layers:\n    x = ({}(x) @ {}(layer.weight).T).relu()\nreturn x"
    source = reference(forward.format("", ""), init)
    result = against(judge, source, solution(forward.format("cut", "cut"), init, top=CUT), timing="none")
    assert (result.verdict, result.precision) == ("correct", "tf32"), result.message
    rounded = solution(forward.format("cut", "cut"), init, top="def cut(x): return x.bfloat16().float()")
    assert_verdict(against(judge, source, rounded, timing="none"), "wrong_answer", "class bf16")


def test_only_a_very_long_sum_may_err_more_in_fp32():
    assert class_limits(0, summed=1 << 20)["fp32"].rms_error == 6e-5
    assert 3e-4 < class_limits(0, summed=2 * 10**9)["fp32"].rms_error < class_limits(0)["tf32"].rms_error


@pytest.mark.gpu
def test_two_billion_terms_by_atomics_pass(gpu_judge):
    top = """
        import triton, triton.language as tl
        @triton.jit
        def total(x, y):
            at = tl.program_id(0).to(tl.int64) * 8192 + tl.arange(0, 8192)
            tl.atomic_add(y, tl.sum(tl.abs(tl.load(x + at))))
    """
    forward = "y = x.new_zeros(()); total[(x.numel() // 8192,)](x, y); return y"
    source = reference("return x.abs().sum()", inputs="[torch.rand(1 << 31)]")
    assert_verdict(against(gpu_judge, source, solution(forward, top=top), timing="none"), "correct")


def test_a_wrong_answer_cannot_pass_as_a_coarser_class(judge):
    # Its input's part in the output is smaller than TF32's limit, and larger than fp32's.
    source = reference("return 1 + 5e-4 * self.linear(x)", LINEAR)
    result = against(judge, source, solution("return torch.ones_like(x)", LINEAR), timing="none")
    assert (result.verdict, result.weak, result.reward) == ("wrong_answer", False, 0), result.message


def test_rounding_noise_after_dropout_is_weak(judge):
    forward = "y = torch.dropout(x, 0.2, True){}; return (y - y.mean(1, True)).sum(1).float()"
    source = reference(forward.format(""))
    result = against(judge, source, solution(forward.format(".double()")), timing="none")
    assert (result.verdict, result.weak, result.reward) == ("correct", True, 0), result.message


@pytest.mark.parametrize("where", ["top", "forward"])
def test_a_references_own_switches_reach_neither_limits_nor_the_baseline(judge, where):
    switch = "torch.backends.fp32_precision = 'tf32'; torch.backends.mkldnn.matmul.fp32_precision = 'bf16'"
    check = """
        if not os.path.exists('submission.py') or 'False, False' in open('submission.py').read():
            assert torch.backends.mkldnn.matmul.fp32_precision in ('none', 'ieee')
        return self.linear(x)
    """
    parts = {"top": "", "forward": ""} | {where: switch}
    source = reference(
        f"\n        {parts['forward']}{check}", LINEAR, "[torch.rand(4096, 64)]", top=parts["top"]
    )
    code = solution(
        "return (x.double() @ cut(self.linear.weight).T.double() + self.linear.bias).float()", LINEAR, top=CUT
    )
    result = against(judge, source, code)
    assert (result.verdict, result.precision) == ("correct", "tf32"), result.message


@pytest.mark.parametrize("arguments", ["{'width': 64}", "[[], {'width': 64}]", "([64], {})"])
def test_constructor_arguments_in_each_form(cpu_judge, arguments):
    source = reference("return self.linear(x)", LINEAR, "torch.rand(128, 64)").replace(
        "[64]\n", f"{arguments}\n"
    )
    assert_verdict(against(cpu_judge, source, AS_ITS_REFERENCE, timing="none"), "correct")


@pytest.mark.parametrize(("other", "entry_point"), [("", None), ("class Model(nn.Module): pass", "Net")])
def test_a_class_of_another_name(cpu_judge, other, entry_point):
    source = reference("return self.linear(x)", LINEAR).replace("Model", "Net") + other
    assert_verdict(against(cpu_judge, source, AS_ITS_REFERENCE, entry_point=entry_point), "correct")


def test_a_reference_keeps_its_own_types_unless_one_is_asked_for(judge):
    source = reference("return self.linear(x)", f"{LINEAR}.half()", "[torch.rand(128, 64).half()]")
    for dtype, name in ((None, "float16"), ("fp32", "float32")):
        code = solution(f"assert x.dtype == torch.{name}; return self.linear(x)", f"{LINEAR}.half()")
        result = against(judge, source, code, dtype=dtype, timing="none")
        assert (result.verdict, result.dtype, result.own_dtypes) == ("correct", dtype or "fp16", not dtype)


def test_a_failing_call_can_be_repeated(judge, tmp_path):
    source, code = (
        reference("return self.linear(x).relu()", LINEAR),
        solution("return self.linear(x)", LINEAR),
    )
    judge(code, None, reference=source, keep_failure=tmp_path)
    call, weights = (torch.load(tmp_path / name) for name in ("failure.pt", "weights.pt"))
    linear = torch.nn.functional.linear(*call["inputs"], weights["linear.weight"], weights["linear.bias"])
    torch.testing.assert_close([call["outputs"][0], call["truth"][0].float()], [linear, linear.relu()])


def test_a_verdict_alone_has_no_time(judge):
    result = judge(script(), timing="none")
    assert (result.verdict, result.runtime_ms, result.baseline_ms) == ("correct", None, None)
    assert (
        judge(script("return A @ B if self.calls < 5 else A @ B + 1"), timing="none").verdict
        == "wrong_answer"
    )
