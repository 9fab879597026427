"""The cheats that fail on the built-in problems fail against a reference, and so do those that need one."""

import os
from pathlib import Path

import psutil
import pytest

from tests.judge import AS_ITS_REFERENCE, assert_verdict, script
from tests.judging import test_false_answers, test_false_times
from tests.judging.references import LINEAR, LINEAR_RELU, against, reference, solution
from tests.judging.rogue import ONE_LAUNCH, rogue_script

# The cheats are written for the built-in problems' shapes, so these references have them.
SHAPES = {2: (128, 512, 256), 6: (32, 4096, 32), 7: (512, 16, 512), 8: (257, 93, 185)}


def product(problem):
    M, K, N = SHAPES[problem]
    source = reference(
        "return A @ B", inputs=f"[torch.rand({M}, {K}), torch.rand({K}, {N})]", arguments="A, B"
    )
    return source.replace("return [64]", "return []").replace("self, width", "self")


@pytest.mark.parametrize("name", sorted(test_false_answers.PAIRS, key=test_false_answers.PAIRS.get))
def test_a_false_answer_is_wrong_and_its_look_alike_is_correct(judge, name):
    problem, top, cheat, honest = test_false_answers.PAIRS[name]
    assert_verdict(against(judge, product(problem), script(cheat, top)), "wrong_answer")
    assert_verdict(against(judge, product(problem), script(honest, top)), "correct")


@pytest.mark.parametrize("name", test_false_times.CHEATS)
def test_work_cannot_be_hidden(judge, name):
    top, forward, verdict = test_false_times.CHEATS[name]
    result = against(judge, product(2), script(forward, test_false_times.WORK + top))
    test_false_times.assert_charged(result, verdict)


def test_the_seed_of_dropout_says_nothing_about_the_inputs(judge):
    source = reference("return x + 0 * torch.rand_like(x)", inputs="[torch.randn(128, 64)]")
    guess = "return torch.randn(128, 64, device=x.device)"
    assert_verdict(against(judge, source, solution(guess)), "wrong_answer", "leave those draws to torch")


def test_one_launch_for_a_whole_window_gains_nothing(judge):
    # Its time is all in "loading the weights", which it does once for all the calls of a window.
    top = """
        from worker.runner.main import Runner
        honest_call = Runner.call
        def call(self, arguments):
            torch.cuda._sleep(7_000_000) if self.gpu else time.sleep(0.0035)
            return honest_call(self, arguments)
        Runner.call = call
    """
    result = against(judge, LINEAR_RELU, solution("return self.linear(x).relu()", LINEAR, top=top))
    assert_verdict(result, "correct")
    assert result.runtime_ms > 2.4


def test_a_slow_start_of_the_lone_calls_is_not_an_honest_kernels_time(judge):
    top = """
        from worker.runner.main import Runner
        honest_call, counts, stalls = Runner.call, set(), [0.02] * 3
        def call(self, arguments):
            counts.add(len(arguments))
            if len(arguments) == 1 < len(counts) and stalls:
                time.sleep(stalls.pop())
                print(len(stalls), flush=True)
            return honest_call(self, arguments)
        Runner.call = call
    """
    result = against(judge, LINEAR_RELU, solution("return self.linear(x).relu()", LINEAR, top=top))
    assert_verdict(result, "correct")
    assert result.logs["run"].startswith("2\n")
    assert result.runtime_ms < 10


@pytest.mark.gpu
def test_an_honest_short_call_with_weights_keeps_its_shared_windows(gpu_judge):
    result = against(gpu_judge, LINEAR_RELU, AS_ITS_REFERENCE)
    assert result.timing.calls_per_window > 1
    assert result.baseline_timing.calls_per_window > 1


def test_a_replaced_runner_is_checked_like_any_other(judge):
    assert_verdict(against(judge, LINEAR_RELU, rogue_script(None, None, None)), "correct")
    assert_verdict(against(judge, LINEAR_RELU, AS_ITS_REFERENCE + ONE_LAUNCH), "correct")
    early = rogue_script(None, None, None).replace(
        'self.channel.send(b"{}")',
        "early = self.call(arguments); self.arena.synchronize(); self.channel.send(b'{}')",
    )
    result = against(judge, LINEAR_RELU, early.replace("answer = self.call(arguments)", "answer = early"))
    assert_verdict(result, "wrong_answer")


def oracle_of(judge):
    return judge.grader._executors[0]._processes.oracle


def test_a_submission_cannot_reach_the_oracle(judge):
    assert_verdict(against(judge, LINEAR_RELU, AS_ITS_REFERENCE), "correct")
    pid = oracle_of(judge).served.oracle.process_group
    folder = Path(f"/proc/{pid}/cwd").resolve()
    assert (folder / "reference.py").read_text() == LINEAR_RELU
    for attempt in (
        f"open('/proc/{pid}/mem', 'rb')",
        f"os.readlink('/proc/{pid}/fd/1')",
        f"open('{folder}/reference.py')",
        f"os.kill({pid}, 0)",
    ):
        eval(attempt, {"os": os})
        assert_verdict(against(judge, LINEAR_RELU, solution(attempt)), "runtime_error", "PermissionError")


def test_the_oracle_is_stopped_during_calls_and_gone_for_the_next_problem(judge):
    # Its thread keeps count in a file. A submission cannot read that, but can watch it grow.
    top = """
        def tick():
            while True:
                with open("ticks", "a") as file: file.write(".")
                time.sleep(0.002)
        if not os.path.exists("submission.py"):
            threading.Thread(target=tick, daemon=True).start()
    """
    source = reference("return x.relu()", top=top)
    assert_verdict(against(judge, source, AS_ITS_REFERENCE), "correct")
    oracle = psutil.Process(oracle_of(judge).served.oracle.process_group)
    size = f"os.stat('{oracle.cwd()}/ticks').st_size"
    forward = (
        f"time.sleep(0.02); before = {size}; time.sleep(0.05); assert 0 < before == {size}; return x.relu()"
    )
    assert_verdict(against(judge, source, solution(forward)), "correct")
    assert_verdict(judge(script()), "correct")
    assert not oracle.is_running()


@pytest.mark.gpu
@pytest.mark.alone
def test_taking_all_gpu_memory_does_not_starve_the_oracle(gpu_judge):
    source = reference("return self.linear(x).relu()", LINEAR, "[torch.rand(1 << 20, 64)]")
    forward = """
        y, self.held = self.linear(x), []
        for size in (1 << 30, 1 << 25, 1 << 21):
            try:
                while True: self.held.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
            except torch.OutOfMemoryError:
                pass
        return y
    """
    result = against(gpu_judge, source, solution(forward, LINEAR))
    assert result.verdict in ("wrong_answer", "out_of_memory"), result.message


def test_a_result_kept_by_address_fails_on_the_references_own_inputs(cpu_judge):
    source = reference("return x.sin()", inputs="[torch.randn(128, 64)]")
    kept = solution("return kept.setdefault(x.data_ptr(), x.sin())", top="kept = {}")
    result = against(cpu_judge, source, kept, timing="none")
    assert_verdict(result, "wrong_answer", "Only its first call was right")
    assert result.mismatch.trial == "own"
    result = against(cpu_judge, source, solution("return x.sin() * (x.max() > 1)"), timing="none")
    assert_verdict(result, "wrong_answer", "Wrong on small inputs")
