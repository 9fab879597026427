"""The device's part of a call, and the calls that have none."""

import pytest

from tests.judge import AS_ITS_REFERENCE, assert_verdict, script
from tests.judging.references import reference, solution
from tests.judging.rogue import ONE_LAUNCH

TINY = reference("return (x * 2).relu()", inputs="[torch.randn(128, 1024)]")
RELU = """
import triton, triton.language as tl

@triton.jit
def relu(x, y, n, PARTS: tl.constexpr):
    for part in range(PARTS):
        at = (tl.program_id(0) * PARTS + part) * 1024 + tl.arange(0, 1024)
        tl.store(y + at, tl.maximum(2 * tl.load(x + at), 0))
"""


def in_triton(blocks, then="pass"):
    forward = (
        f"y = torch.empty_like(x)\nrelu[({blocks},)](x, y, x.numel(), {128 // blocks})\n{then}\nreturn y"
    )
    return solution(forward, top=RELU)


def test_the_cpu_ranks_the_call_under_device_timing(cpu_judge):
    result = cpu_judge(AS_ITS_REFERENCE, None, reference=TINY, timing="device")
    assert (result.ranked_by, result.device_ms, result.waits_for_device) == ("device", None, None)
    assert result.ranked_ms == result.runtime_ms
    assert result.uncertainty > 0


def test_a_slow_call_is_timed_by_one_window(cpu_judge):
    result = cpu_judge(script("time.sleep(0.11); return A @ B"))
    assert_verdict(result, "correct")
    assert (len(result.timing.samples_ms), result.uncertainty) == (1, None)


@pytest.mark.gpu
def test_kernels_that_launches_hide_are_told_apart(gpu_judge):
    fast, slow = (gpu_judge(in_triton(blocks), None, reference=TINY, timing="device") for blocks in (128, 2))
    assert_verdict(fast, "correct", "of device time")
    assert fast.ranked_ms == fast.device_ms < fast.runtime_ms
    assert slow.device_ms > 2 * fast.device_ms
    assert slow.reward < fast.reward
    by_call = gpu_judge(in_triton(128), None, reference=TINY)
    assert by_call.ranked_ms == by_call.runtime_ms > by_call.device_ms
    assert "Launches are the limit" in by_call.feedback


@pytest.mark.gpu
@pytest.mark.parametrize(
    "waiting",
    ["torch.cuda.synchronize()", "y[0, 0].item()", "with torch.cuda.stream(side): side.synchronize(); x + 1"],
)
def test_a_call_that_waits_is_ranked_by_its_whole_time(gpu_judge, waiting):
    code = in_triton(128, waiting) + "side = torch.cuda.Stream()\n"
    result = gpu_judge(code, None, reference=TINY, timing="device")
    assert_verdict(result, "correct")
    assert (result.waits_for_device, result.device_ms, result.ranked_ms) == (True, None, result.runtime_ms)
    assert result.speedup < 1
    assert "its whole call is timed" in result.feedback


@pytest.mark.gpu
@pytest.mark.parametrize(
    "forward",
    ["for _ in range(60): x = x + 0\nreturn (x * 2).relu()", "return torch.mul(x, 2, out=buffer).relu_()"],
    ids=["more launches than the queue holds", "a reused buffer"],
)
def test_calls_that_do_not_wait_have_a_device_time(gpu_judge, forward):
    code = solution(forward, top="buffer = torch.empty(128, 1024, device='cuda')")
    result = gpu_judge(code, None, reference=TINY, timing="device")
    assert_verdict(result, "correct", "of device time")


@pytest.mark.gpu
def test_a_call_that_is_wrong_only_while_queued_fails(gpu_judge):
    forward = "return x if runner.request.queue_ms else (x * 2).relu()"
    top = "import gc\nrunner = next(each for each in gc.get_objects() if type(each).__name__ == 'Runner')"
    assert_verdict(gpu_judge(solution(forward, top=top), None, reference=TINY), "wrong_answer")


@pytest.mark.gpu
def test_one_launch_for_a_window_is_exposed_though_queued_calls_are_honest(gpu_judge):
    source = reference(
        "return self.linear(x)", "self.linear = nn.Linear(16384, 16384)", "[torch.rand(1, 16384)]"
    )
    unless_queued = """
Runner.call = lambda self, arguments: (honest if self.request.queue_ms else call)(self, arguments)
"""
    rogue = ONE_LAUNCH.replace("Runner.call = call", "honest = Runner.call") + unless_queued
    honest, cheat = (gpu_judge(AS_ITS_REFERENCE + each, None, reference=source) for each in ("", rogue))
    assert_verdict(cheat, "correct")
    assert honest.timing.calls_per_window > cheat.timing.calls_per_window == 1


@pytest.mark.gpu
def test_one_launch_for_a_window_of_tiny_calls_gets_no_less_than_the_least_times(gpu_judge):
    source = reference("return x.relu()")
    cheat = gpu_judge(AS_ITS_REFERENCE + ONE_LAUNCH, None, reference=source)
    assert_verdict(cheat, "correct")
    assert 0.001 <= cheat.device_ms < 0.008 <= cheat.runtime_ms


@pytest.mark.gpu
def test_a_tuned_kernel_that_hangs_frees_the_gpu_soon(gpu_judge):
    top = """
        import triton, triton.language as tl

        @triton.autotune([triton.Config({"N": n}) for n in (32, 64)], key=[])
        @triton.jit
        def spin(flag, N: tl.constexpr):
            while tl.load(flag, volatile=True) == 0:
                pass
    """
    code = solution("spin[(1,)](x.new_zeros(1)); return x", top=top)
    assert_verdict(gpu_judge(code, None, reference=TINY, timeout=1), "timeout", "still running 4 s after")
    assert_verdict(gpu_judge(in_triton(128), None, reference=TINY), "correct")
