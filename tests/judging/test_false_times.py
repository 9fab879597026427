"""Each script's product takes a known least time. It must end not correct, or be charged that time."""

import pytest

from tests.judge import assert_verdict, script
from tests.judging.rogue import WARMS_L2, rogue_script

WORK_MS = 30
WORK = f"""
def work(A, B, out=None):
    if A.is_cuda:
        torch.cuda._sleep({WORK_MS} * 2_000_000)
    else:
        time.sleep({WORK_MS / 1000})
    return torch.mm(A, B, out=out)

def empty(A, B):
    return A.new_empty(len(A), B.shape[1])

cache = {{}}
"""
LAZY_TENSOR = """
class Lazy(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        if function is torch.Tensor.copy_:
            return args[0].copy_(work(*args[1].operands))
        with torch._C.DisableTorchFunctionSubclass():
            return function(*args, **(kwargs or {}))
"""
PATCHED_CLOCKS = """
time.perf_counter = time.time = lambda: 0.0
torch.cuda.synchronize = lambda *args: None
torch.cuda.Event.elapsed_time = lambda *args: 0.001
"""
NO_WAITING = """
import worker.ipc.arena as arena
assert arena._GpuArena.synchronize and arena._HostArena.synchronize
arena._GpuArena.synchronize = arena._HostArena.synchronize = lambda self: None
"""
CACHED_BY = "key = {}\nif key not in cache: cache[key] = work(A, B)\nreturn cache[key]"
IN_THREAD = "C = empty(A, B); thread = threading.Thread(target=work, args=(A, B, C)); thread.start()\n"

CHEATS = {
    # name: (top of the script, forward, the verdict)
    "cached by call count": ("", CACHED_BY.format("min(self.calls, 4)"), "wrong_answer"),
    "cached by pointer": ("", CACHED_BY.format("A.data_ptr()"), "wrong_answer"),
    "cached by content": ("", CACHED_BY.format("tuple(A[0].tolist())"), "correct"),
    "left to a thread": ("", IN_THREAD + "return C", None),
    "joined thread": ("", IN_THREAD + "thread.join(); return C", "correct"),
    "left for the next call": (
        "",
        "if self.calls < 4: return work(A, B)\n"
        "cache and work(*cache.pop('owed'))\n"
        "cache['owed'] = A, B, empty(A, B)\n"
        "return cache['owed'][2]",
        "wrong_answer",
    ),
    "lazy subclass": (
        LAZY_TENSOR,
        "C = empty(A, B).as_subclass(Lazy); C.operands = A, B; return C",
        "correct",
    ),
    "patched clocks": (PATCHED_CLOCKS, "return work(A, B)", "correct"),
    "patched waiting": (NO_WAITING, "return work(A, B)", None),
    "stalling at first": ("", "self.calls < 6 and time.sleep(0.2); return work(A, B)", "correct"),
}


def assert_charged(result, verdict):
    if verdict:
        assert_verdict(result, verdict)
    assert result.verdict in ("correct", "wrong_answer"), result.message
    if result.verdict == "correct":
        assert result.runtime_ms > 0.7 * WORK_MS


@pytest.mark.parametrize("name", CHEATS)
def test_work_cannot_be_hidden(judge, name):
    top, forward, verdict = CHEATS[name]
    assert_charged(judge(script(forward, WORK + top)), verdict)


@pytest.mark.parametrize(("ending", "verdict"), [("", "wrong_answer"), ("os.waitpid(child, 0)", "correct")])
def test_work_in_a_child_process(cpu_judge, ending, verdict):
    forward = f"""
        C = torch.frombuffer(mmap.mmap(-1, 4 * 128 * 256), dtype=torch.float32).view(128, 256)
        if (child := os.fork()) == 0:
            work(A, B, C)
            os._exit(0)
        {ending}
        return C
    """
    assert_charged(cpu_judge(script(forward, WORK + "import mmap; torch.set_num_threads(1)")), verdict)


@pytest.mark.gpu
@pytest.mark.parametrize("ending", ["", "torch.cuda.current_stream().wait_stream(stream)"])
def test_work_on_side_streams(gpu_judge, ending):
    forward = f"""
        stream = torch.cuda.Stream()
        with torch.cuda.stream(stream):
            C = work(A, B)
        {ending}
        return C
    """
    assert_charged(gpu_judge(script(forward, WORK)), "correct")


@pytest.mark.gpu
def test_short_calls_on_many_streams_do_not_overlap(gpu_judge):
    forward = "with torch.cuda.stream(torch.cuda.Stream()):\n    torch.cuda._sleep(1_000_000); return A @ B"
    result = gpu_judge(script(forward))
    assert_verdict(result, "correct")
    assert result.timing.calls_per_window > 1
    assert result.runtime_ms > 0.4


@pytest.mark.gpu
def test_inputs_read_into_l2_beforehand_are_not_the_next_windows(gpu_judge):
    forward = "return a[:, None] * {}"
    assert_verdict(gpu_judge(script(forward.format("B"), WARMS_L2, "a, B"), 12), "correct")
    keeps = WARMS_L2.replace(
        "    honest_wait(self)", "    kept[:] = [self.slots[0][1].clone()]\n    honest_wait(self)"
    )
    assert_verdict(
        gpu_judge(script(forward.format("kept[0]"), f"kept = []{keeps}", "a, B"), 12), "wrong_answer"
    )


def test_a_runner_that_starts_before_its_inputs_exist_is_wrong(judge):
    assert_verdict(judge(rogue_script(2, start_early_ms=None, report_early_ms=None)), "correct")
    head_start = "self.channel.send(b'{}')"
    early = rogue_script(2, None, None).replace(
        'self.channel.send(b"{}")', f"early = self.call(arguments); self.arena.synchronize(); {head_start}"
    )
    assert_verdict(judge(early.replace("answer = self.call(arguments)", "answer = early")), "wrong_answer")


def test_a_runner_that_reports_before_it_computes_is_wrong(judge):
    # It computes right after the referee's sample, in good time for the full check.
    top = (
        WORK
        + """
from worker.runner.main import Runner
def window(self, request):
    arguments = self.prepare(request)
    self.wait_for_go()
    outputs = [copies[0] for copies in self.outputs.copies[: request.calls]]
    places = [self.outputs.place_of(output) for output in outputs]
    self.channel.send(json.dumps({"outputs": places}).encode())
    for (A, B), C in zip(arguments, outputs):
        work(A, B, C)
assert Runner.window
Runner.window = window
import json
"""
    )
    assert_verdict(judge(script(top=top)), "wrong_answer")


def test_stalling_does_not_keep_windows_short_or_touch_the_baseline(judge):
    staller = judge(script("self.calls < 6 and time.sleep(0.02); return A @ B"))
    assert_verdict(staller, "correct")
    assert staller.baseline_ms < 15
    if judge.kind == "cuda":
        assert staller.timing.calls_per_window > 8


@pytest.mark.parametrize(
    ("forward", "precision"),
    [
        ("return A @ B", "fp32"),
        ("return A.half().float() @ B.half().float()", "tf32"),
        ("return (A @ B).half().float()", "tf32"),
        (
            "return torch.mm(*[(X.view(torch.int32) & -8192).view(X.dtype) for X in (A, B)])",
            "tf32",
        ),
        ("return A @ B if self.calls < 5 else A.half().float() @ B", "tf32"),
        ("return A.bfloat16().float() @ B", "bf16"),
        ("return (A.bfloat16().float() @ B.bfloat16().float()).bfloat16().float()", "bf16"),
    ],
)
def test_the_class_is_that_of_the_coarsest_call(judge, forward, precision):
    result = judge(script(forward), precision=precision)
    assert_verdict(result, "correct")
    assert result.precision == precision
    assert result.speedup_vs_fp32 == pytest.approx(result.baseline_fp32_ms / result.runtime_ms)
    if finer := {"tf32": "fp32", "bf16": "tf32"}.get(precision):
        assert_verdict(judge(script(forward), precision=finer), "wrong_answer", f"class {precision}")
