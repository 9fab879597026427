"""Scripts that fail get their verdict, never internal_error, and the next one is graded as usual."""

import os
import signal
import sys
import threading
import time

import pytest

from kerneljudge.request import GradeRequest
from kerneljudge.result import Verdict
from tests.judge import assert_verdict, script
from tests.judging.references import reference
from worker.build.bundle import Bundle
from worker.execute import blame, referee_process
from worker.execute.device_processes import Run
from worker.execute.errors import DeviceUnhealthy
from worker.execute.executor import DeviceExecutor
from worker.hardware.devices import find_devices
from worker.pipeline import run_stage
from worker.referee.protocol import Fault, RunReport

FAILURES = {
    # name: (forward, verdict, words of the message)
    "exception": ("raise ValueError('no such tile')", "runtime_error", "Line 10: ValueError: no such tile"),
    "unprintable exception": ("raise ValueError('\\0\\ud800')", "runtime_error", "ValueError"),
    "sys.exit": ("sys.exit(0)", "runtime_error", "SystemExit"),
    "os._exit": ("os._exit(0)", "runtime_error", "exited with status 0"),
    "segfault": ("ctypes.string_at(0)", "runtime_error", "SIGSEGV"),
    "kills itself": ("os.kill(0, 9)", "runtime_error", "SIGKILL"),
    "stops itself": ("os.kill(os.getpid(), 19)", "timeout", "longer than 0.5 s"),
    "endless loop": ("while self.calls > 1: pass\nreturn A @ B", "timeout", "longer than 0.5 s"),
    "slower than allowed": ("time.sleep(0.6); return A @ B", "timeout", "longer than 0.5 s"),
    "closed channel": ("os.closerange(3, 200); time.sleep(9)", "runtime_error", "before it had answered"),
    "output flood": ("while True: print('x' * 100_000)", "runtime_error", "16 MiB of printed output"),
    "refused allocation": ("A.new_empty(1 << 45)", "out_of_memory", ""),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_gets_its_verdict(judge, name):
    forward, verdict, words = FAILURES[name]
    result = judge(script(forward), timeout=0.5)
    assert_verdict(result, verdict, words)
    assert len(result.model_dump_json()) < 200_000
    assert_verdict(judge(script()), "correct")


def test_our_repetitions_never_cause_a_timeout(judge):
    result = judge(script("time.sleep(1); return A @ B"), timeout=1.5)
    assert_verdict(result, "correct")
    assert result.stage_seconds["calls"] > 3


@pytest.mark.parametrize(("code", "problem"), [("", 2), ("\0\1", 2), ("x = 1", 2), (script(), 99)])
def test_no_script_or_no_problem_is_invalid(cpu_judge, code, problem):
    assert_verdict(cpu_judge(code, problem), "invalid")


def test_the_arena_cannot_be_shrunk_under_the_referee(cpu_judge):
    top = """
        import gc
        from worker.ipc.arena import _HostArena
        arena = [each for each in gc.get_objects() if type(each) is _HostArena]
    """
    assert_verdict(
        cpu_judge(script("os.ftruncate(arena[0].descriptor, 0)", top)), "runtime_error", "PermissionError"
    )


@pytest.mark.gpu
@pytest.mark.alone
def test_taking_all_gpu_memory_does_not_dodge_a_verdict(gpu_judge):
    top = """
        held = []
        def take_everything():
            for size in (1 << 30, 1 << 25, 1 << 21):
                try:
                    while True:
                        held.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
                except torch.OutOfMemoryError:
                    pass
    """
    result = gpu_judge(script("C = A @ B + 1; take_everything(); return C", top), size="v0")
    assert result.verdict in ("wrong_answer", "out_of_memory"), result.message
    assert_verdict(gpu_judge(script()), "correct")


@pytest.fixture(scope="module")
def executor(judges):
    cpu = judges("cpu")
    executor = DeviceExecutor(cpu.settings, find_devices("cpu")[0], cpu.grader._launcher)
    yield executor
    executor.close()


def kill_referee(processes):
    os.kill(processes.referee._process.pid, signal.SIGKILL)


def kill_runner(processes):
    os.kill(processes.running.sandbox.process_group(), signal.SIGKILL)


def pause_both(processes):
    for number in (signal.SIGSTOP, signal.SIGCONT):
        os.kill(processes.referee._process.pid, number)
        os.kill(processes.running.sandbox.process_group(), number)
        time.sleep(3 * (number == signal.SIGSTOP))


def run_interfering(executor, interfere, times):
    """Interferes with this test's own processes whenever the submission has been called again."""
    code = script(
        "if self.calls == 2: open('called', 'w').close(); time.sleep(0.3); time.sleep(0.3)\nreturn A @ B"
    )
    finished = threading.Event()

    def watch():
        for _ in range(times):
            while not ((running := executor._processes.running) and (running.folder / "called").exists()):
                if finished.wait(0.01):
                    return
            interfere(executor._processes)
            while executor._processes.running is running:
                finished.wait(0.01)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return run_stage(
            executor, GradeRequest(problem=2, code=code, size="small", timeout=1), Bundle(code, "9.0")
        )
    finally:
        finished.set()
        watcher.join()


@pytest.mark.parametrize("interfere", [kill_referee, kill_runner, pause_both])
def test_one_interference_from_outside_is_nobodys_failure(executor, interfere):
    assert run_interfering(executor, interfere, times=1).verdict == Verdict.CORRECT


def test_a_referee_that_hangs_is_replaced(executor, monkeypatch):
    def stop_referee(processes):
        os.kill(processes.referee._process.pid, signal.SIGSTOP)
        monkeypatch.setattr(referee_process, "_HUNG_SECONDS", 90)

    assert run_interfering(executor, None, times=0).verdict == Verdict.CORRECT
    hung = executor._processes.referee
    monkeypatch.setattr(referee_process, "_HUNG_SECONDS", 7)
    assert run_interfering(executor, stop_referee, times=1).verdict == Verdict.CORRECT
    assert not hung.alive


def test_a_hang_among_many_short_calls_costs_one_timeout(judge):
    result = judge(
        script("self.calls == 7 and time.sleep(3); return A[:, None] * B", arguments="A, B"), 12, timeout=1
    )
    assert_verdict(result, "timeout")


def test_a_fault_that_repeats_while_the_control_passes_is_the_submissions(executor):
    assert_verdict(run_interfering(executor, kill_referee, times=2), "runtime_error", "failed twice")


def test_a_device_that_fails_the_control_gives_no_verdict(executor, monkeypatch):
    monkeypatch.setattr(blame, "baseline_script", lambda: script("return A @ B + 1") + "in_fp32 = ModelNew")
    monkeypatch.setattr(executor._torch_times, "_read", lambda *_: None)
    with pytest.raises(DeviceUnhealthy, match="torch's own product"):
        run_stage(executor, GradeRequest(problem=2, code="", size="small"), Bundle(script(), "9.0"))


def test_a_clock_that_stays_noisy_is_the_judges_fault_and_not_the_references(executor, monkeypatch):
    noisy = Run(RunReport(outcome=Fault(cause="a long hand-over", known_to_be="the_clock")))
    monkeypatch.setattr(executor._processes, "run", lambda *_, **__: noisy)
    request = GradeRequest(reference=reference("return x * 3"), code="")
    result = run_stage(executor, request, Bundle("ModelNew = Model", "9.0"))
    assert_verdict(result, "internal_error", "a long hand-over")
    assert result.fault is None


def test_a_full_gpu_is_a_passing_fault_and_not_a_broken_device(executor, monkeypatch):
    def start_on_a_full_gpu(policy, entry, fds):
        program = "raise RuntimeError('CUDA error: out of memory\\nCompile with TORCH_USE_CUDA_DSA')"
        return start(policy, argv=[sys.executable, "-c", program], fds=fds)

    start, request = executor._launcher.start, GradeRequest(problem=2, code="", size="small")
    executor._processes._spare_runners[False].close()
    with monkeypatch.context() as patch:
        patch.setattr(executor._launcher, "start", start_on_a_full_gpu)
        result = run_stage(executor, request, Bundle(script(), "9.0"))
    assert_verdict(result, "internal_error", "too little free memory")
    assert_verdict(run_stage(executor, request, Bundle(script(), "9.0")), "correct")
