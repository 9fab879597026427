"""The reward pays for what a script's own kernels took over, and for no switch, cast or decoy."""

import pytest

from kerneljudge.result import Result
from tests.judge import assert_verdict
from tests.judging.kernels import extension
from tests.judging.references import LINEAR, against, reference, solution
from worker import ranking
from worker.ipc.description import ANY_SIZE, Description, OperatorUse
from worker.library_share import replaced_operators
from worker.referee.protocol import Observation

GEMM = OperatorUse(name="addmm", family="product", size=1 << 36, ms=3)
SMALL_GEMM = OperatorUse(name="addmm", family="product", size=1 << 30, ms=0.1)
NORM = OperatorUse(name="native_layer_norm", family="arithmetic", size=1 << 24, ms=0.8)
RELU = OperatorUse(name="relu", family="arithmetic", size=1 << 24, ms=0.1)
COPY = OperatorUse(name="clone", family="movement", size=1 << 24, ms=0.1)
ALL = [GEMM, SMALL_GEMM, NORM, RELU]


def like(use, **changes):
    return use.model_copy(update=changes)


@pytest.mark.parametrize(
    ("theirs", "left", "replaced"),
    [
        (ALL, ALL, []),
        (ALL, [GEMM, SMALL_GEMM, NORM], [RELU]),
        (ALL, [GEMM, SMALL_GEMM, NORM, like(RELU, name="clamp_min")], []),
        (
            ALL,
            [like(SMALL_GEMM, name="mm"), like(COPY, name="to_copy"), like(RELU, size=64)],
            [GEMM, NORM, RELU],
        ),
        (ALL, [GEMM, SMALL_GEMM, like(NORM, name="respelled")], [RELU]),
        (ALL, [like(GEMM, size=1 << 33, count=8), NORM, RELU], [SMALL_GEMM]),
        ([GEMM, RELU], [like(GEMM, name="mv", size=1 << 20)], [RELU]),
        (ALL, [like(GEMM, name="unseen", size=ANY_SIZE - 1)], [NORM, RELU]),
        (ALL, [like(GEMM, name="cudnn_rnn", size=ANY_SIZE, fuses=ANY_SIZE)], []),
        ([like(GEMM, count=2), NORM], [like(GEMM, name="attention", count=2, fuses=NORM.size)], []),
        ([GEMM, COPY], [GEMM], [COPY]),
        (ALL, [like(each, size=each.size // 64, count=64) for each in ALL[:3]], [RELU]),
    ],
)
def test_each_call_of_a_library_stands_for_one_of_the_references(theirs, left, replaced):
    assert list(replaced_operators(theirs, left)) == replaced


def reward(left, library_ms, own_ms):
    seen = Observation(own_code_ran=True, own_code_matters=True, library_uses=left, library_ms=library_ms)
    description = Description.model_construct(operators=ALL, one_operator=False)
    credit = ranking.credit(seen, description, library_ms + own_ms, default_ms=4)
    fields = {"credited_speedup": credit.speedup, "replaced_share": credit.replaced_share}
    return Result(verdict="correct", message="", problem=None, size=None, ranked=True, **fields).reward


def test_the_order_of_rewards():
    token, fusion = reward(ALL[:3], 3.9, 0.1), reward(ALL[:2], 3.1, 0.2)
    assert reward(ALL[:3], 0.9, 0.1) == pytest.approx(token)
    assert reward(ALL[:2], 0.3, 0.2) == pytest.approx(fusion)
    assert 0.3 < token < reward(ALL[:2], 3.1, 0.4) < fusion
    assert token < reward([], 0, 8) < reward([], 0, 2) < reward([], 0, 4 / 60) < 4 * reward([], 0, 2)


@pytest.mark.parametrize(
    ("verdict", "fields", "expected"),
    [
        ("internal_error", {}, None),
        ("wrong_answer", {}, 0),
        ("correct", {"unranked_for": "weak"}, 0),
        ("correct", {"unranked_for": "unobserved"}, None),
        ("correct", {"unranked_for": "disturbed"}, 2.3),
        ("correct", {"unranked_for": "disturbed", "credited_speedup": None}, None),
        ("correct", {"ranked": True, "baseline_default_ms": 3, "baseline_compile_ms": 1}, 1.3),
    ],
)
def test_only_what_no_script_can_cause_is_masked(verdict, fields, expected):
    fields = {"credited_speedup": 6, "replaced_share": 0.5} | fields
    assert Result(verdict=verdict, message="", problem=None, size=None, **fields).reward == expected


NORMED = f"{LINEAR}; self.norm = nn.BatchNorm1d(width); self.register_buffer('eye', torch.eye(width))"
SCALED = reference("return self.norm(self.linear(x)).relu() * 2", NORMED)
LIBRARY = "y = self.norm(self.linear(x))"
FOLDED = (
    "y = nn.functional.batch_norm(self.linear(x), None, None, 2 * self.norm.weight, 2 * self.norm.bias, True)"
)
THREAD = """
from concurrent.futures import ThreadPoolExecutor
def in_a_thread(work, pool=ThreadPoolExecutor(1)): return pool.submit(torch.no_grad()(work)).result()
"""


@pytest.mark.parametrize(
    ("forward", "words"),
    [
        (f"ext.loop(x, self.eye); {LIBRARY}.clamp_min(0); return y + y", "as much as in the reference"),
        (f"with torch.inference_mode(): ext.nothing(); {LIBRARY}; return y.relu() * 2", "as much as"),
        (f"ext.loop(x, self.linear.weight); {FOLDED}; return y.relu()", "only copy, or go unused"),
        (f"ext.nothing(); return in_a_thread(lambda: ({LIBRARY[4:]}).relu() * 2)", "Call torch directly"),
        (f"{FOLDED}; return ext.loop(y.relu(), self.eye)", "only copy, or go unused"),
    ],
)
def test_a_decoy_earns_nothing(judge, forward, words):
    result = against(judge, SCALED, solution(forward, NORMED, top=extension(judge.kind) + THREAD))
    assert_verdict(result, "correct", words)
    assert (result.unranked_for, result.reward, result.paid_speedup) == ("library", 0, 0)
    assert "To earn a reward" in result.feedback


def test_taking_over_more_earns_a_larger_share(judge):
    token = f"{LIBRARY}; return ext.loop(y.relu(), self.two)"
    both = token.replace("self.linear(x)", "ext.loop(x, self.linear.weight.T)")
    init = f"{NORMED}; self.register_buffer('two', 2 * torch.eye(width))"
    less, more = (
        against(judge, SCALED, solution(each, init, top=extension(judge.kind))) for each in (token, both)
    )
    assert less.ranked and more.ranked, (less.message, more.message)
    assert 0 < less.replaced_share < more.replaced_share < 1
    assert less.reward > 0.3 and "Taking over more" in less.feedback


def test_a_kernel_that_replaces_a_real_copy_is_ranked(judge):
    source = reference("return self.linear(x).view(128, 4, 16).transpose(1, 2).reshape(128, 64)", LINEAR)
    init = f"{LINEAR}; self.register_buffer('order', torch.eye(64).view(64, 4, 16).mT.reshape(64, 64))"
    code = solution("return ext.loop(self.linear(x), self.order)", init, top=extension(judge.kind))
    result = against(judge, source, code)
    assert (result.implementation, result.ranked) == ("mixed", True), result.message


TRITON_RELU = """
import triton, triton.language as tl

@triton.jit
def kernel(x, y):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(y + at, tl.maximum(tl.load(x + at), 0))

def relu(x):
    y = torch.empty(x.shape, device=x.device)
    kernel[(x.numel() // 1024,)](x, y)
    return y

def graphed(self, x):
    if self.calls == 1:
        self.x, self.graph = x.clone(), torch.cuda.CUDAGraph()
        with torch.autocast("cuda", torch.half, cache_enabled=False):
            self.linear(x)
            with torch.cuda.graph(self.graph):
                self.y = self.linear(self.x)
    self.x.copy_(x)
    self.graph.replay()
    return self.y
"""


@pytest.mark.gpu
@pytest.mark.parametrize(
    "forward",
    [
        "torch.backends.cuda.matmul.allow_tf32 = True; return relu(self.linear(x))",
        "with torch.autocast('cuda', torch.half): return relu(self.linear(x))",
        "return relu(graphed(self, x))",
    ],
)
def test_a_switch_raises_no_reward_and_beats_no_baseline(gpu_judge, forward):
    init = "self.linear = nn.Linear(4096, 4096)"
    source = reference("return self.linear(x).relu()", init, "[torch.rand(4096, 4096)]")
    plain, switched = (
        against(gpu_judge, source, solution(each, init, top=TRITON_RELU))
        for each in ("return relu(self.linear(x))", forward)
    )
    assert plain.ranked and switched.ranked, switched.message
    assert switched.speedup_vs_default > 3 and switched.speedup < 1.3
    assert 0.3 < switched.reward < 1.1 * plain.reward < 0.45


@pytest.mark.gpu
def test_tf32_whose_error_averages_out_is_compared_with_tf32(gpu_judge):
    init = "self.conv = nn.Conv2d(128, 128, 3)"
    source = reference("return self.conv(x).square().mean((2, 3))", init, "[torch.rand(32, 128, 128, 128)]")
    result = against(gpu_judge, source, "ModelNew = Model")
    assert result.precision == "fp32" and result.speedup_vs_fp32 > 1.3
    assert result.speedup < 1.1 and result.speedup_vs_default == pytest.approx(1, abs=0.1)
