import contextlib
import os
import subprocess
import sys
import time
import uuid

import pytest

from kerneljudge import GradeRequest
from problems import Problem, get_matmul, problem_of
from tests.judge import AS_ITS_REFERENCE, Judge, assert_verdict, script
from tests.judging.references import reference
from tests.service.harness import eventually
from worker.hardware.cores import TimingCores, building_cpus, timing_cores, usable_cores
from worker.hardware.devices import Device
from worker.ipc.quiet import QUIET_FILE, Quiet
from worker.linux import prefer_cpus

pytestmark = pytest.mark.alone

SLOW_PRODUCT = "torch.cuda._sleep(60_000_000); return A @ B"
BUSY_NEIGHBOUR = """
import torch
A = torch.randn(8192, 8192, device="cuda")
(A @ A).sum().item()
print(flush=True)
while True:
    A @ A
"""


@pytest.mark.gpu
def test_a_time_taken_beside_another_process_is_marked(gpu_judge):
    quiet = gpu_judge(script(), size="v0")
    assert not quiet.timing.disturbed
    with subprocess.Popen([sys.executable, "-c", BUSY_NEIGHBOUR], stdout=subprocess.PIPE) as neighbour:
        try:
            neighbour.stdout.readline()
            result = gpu_judge(script(), size="v0")
        finally:
            neighbour.kill()
    assert_verdict(result, "correct")
    assert result.timing.disturbed
    assert result.baseline_ms == quiet.baseline_ms


@pytest.mark.gpu
def test_a_time_taken_on_a_crowded_core_is_marked(gpu_judge):
    cores = timing_cores(gpu_judge.grader.devices[0], usable_cores())
    slow = script(f"assert self.calls < 2 or os.sched_getaffinity(0) == {set(cores.runner)}\n{SLOW_PRODUCT}")
    assert not gpu_judge(slow).timing.disturbed
    with contextlib.ExitStack() as stack:
        for cpu in cores.referee * 2:
            neighbour = stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            stack.callback(neighbour.kill)
            prefer_cpus([cpu], neighbour.pid)
        result = gpu_judge(slow)
    assert_verdict(result, "correct")
    assert result.timing.disturbed


@contextlib.contextmanager
def load_on(device):
    """Processes of this test's own that keep the GPU, or every core, busy."""
    with contextlib.ExitStack() as stack:
        for _ in range(1 if device == "cuda" else 2 * len(os.sched_getaffinity(0))):
            busy = BUSY_NEIGHBOUR if device == "cuda" else "print(flush=True)\nwhile True: pass"
            neighbour = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", busy], stdout=subprocess.PIPE)
            )
            stack.callback(neighbour.kill)
            neighbour.stdout.readline()
        yield


def test_a_baseline_that_is_timed_under_load_is_not_kept(judge, monkeypatch):
    monkeypatch.setattr(judge.settings, "ignore_cpu_load", False)
    side = 4096 if judge.kind == "cuda" else 768
    source = reference("return x @ x", inputs=f"[torch.rand({side}, {side})]", top=f"# {uuid.uuid4()}")
    request = GradeRequest(reference=source, code=AS_ITS_REFERENCE)
    executor = judge.grader._executors[0]
    with load_on(judge.kind):
        assert judge.grader.submit(request).result().baseline_timing.disturbed
    assert not executor._torch_times.has_passed(problem_of(request), 0)
    if judge.kind == "cuda":
        assert judge.grader.submit(request).result().speedup == pytest.approx(1, abs=0.05)


def kept_baseline(judge, **changes):
    """Changes what is kept for problem 7, and returns the time that was there."""
    times, problem = judge.grader._executors[0]._torch_times, Problem.of(get_matmul(7), "small")
    kept = times._read(problem, (0, "fp32"), "call")
    true_ms = kept.timing.median_ms
    kept.timing.median_ms *= changes.pop("factor")
    times._cache.store(
        times._key(problem, (0, "fp32"), "call"), kept.model_copy(update=changes).model_dump_json().encode()
    )
    return true_ms


@pytest.mark.parametrize(
    ("factor", "confirmed", "age", "holds"),
    [
        (1e4, False, 10, True),
        (1e4, True, 100, True),
        (1e4, False, 100, False),
        (1e4, True, 4000, False),
        (1e-4, True, 100, False),
    ],
)
def test_how_long_a_kept_baseline_holds(cpu_judge, factor, confirmed, age, holds):
    assert_verdict(cpu_judge(script(), 7), "correct")
    true_ms = kept_baseline(cpu_judge, factor=factor, confirmed=confirmed, checked_at=time.time() - age)
    assert (cpu_judge(script(), 7).baseline_ms == pytest.approx(factor * true_ms)) == holds
    kept_baseline(cpu_judge, factor=1, checked_at=0.0)


@pytest.mark.gpu
@pytest.mark.parametrize("cycles", [200_000, 2_000_000, 40_000_000])
def test_a_time_is_no_longer_than_cuda_events_say(gpu_judge, cycles):
    forward = f"""
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        if self.calls == 4:
            torch.cuda._sleep(40_000_000), start.record()
        torch.cuda._sleep({cycles})
        C = A[:, None] * B
        if self.calls == 4:
            end.record(), end.synchronize(), print(start.elapsed_time(end))
        return C
    """
    result = gpu_judge(script(forward), 12)
    assert_verdict(result, "correct")
    assert result.runtime_ms == pytest.approx(float(result.logs["run"]), rel=0.03, abs=0.01)


def builds_pause_in_the_sixth_call(judge, earlier_calls):
    forward = f"if self.calls == 6: open('hangs', 'w').close(); time.sleep(60)\n{earlier_calls}\nreturn A @ B"
    graded = judge.grader.submit(GradeRequest(problem=2, code=script(forward), size="small", timeout=1))
    processes, quiet = judge.grader._executors[0]._processes, Quiet(judge.settings.cache / QUIET_FILE)
    eventually(lambda: (running := processes.running) and (running.folder / "hangs").exists(), 60)
    asked = quiet.is_asked()
    time.sleep(0.5)
    assert quiet.is_asked() == asked
    assert_verdict(graded.result(), "timeout")
    assert not quiet.is_asked()
    return asked


def test_builds_are_asked_to_pause_for_short_or_disturbed_calls_and_no_longer(settings, tmp_path, device):
    # A cache of its own, which no other test's referee uses.
    settings = settings.model_copy(update={"cache_dir": tmp_path / "cache", "ignore_cpu_load": True})
    slow = "until = time.monotonic() + 0.05\nwhile time.monotonic() < until: pass"
    with contextlib.closing(Judge(settings, device)) as judge:
        assert_verdict(judge(script()), "correct")
        assert not Quiet(settings.cache / QUIET_FILE).is_asked()
        assert builds_pause_in_the_sixth_call(judge, "pass")
        assert not builds_pause_in_the_sixth_call(judge, slow)
        judge.settings.ignore_cpu_load = False
        with load_on(device):
            assert builds_pause_in_the_sixth_call(judge, slow)


def gpus(*minors):
    return [Device("cuda", "a GPU", minor=minor) for minor in minors]


def test_each_gpu_is_timed_on_whole_cores_that_builds_leave_alone():
    cores = [(number, number + 8) for number in range(8)]
    assert [timing_cores(gpu, cores) for gpu in gpus(0, 1)] == [
        TimingCores(referee=(7, 15), runner=(6, 14)),
        TimingCores(referee=(5, 13), runner=(4, 12)),
    ]
    assert sorted(building_cpus(gpus(0, 1), cores)) == [0, 1, 2, 3, 8, 9, 10, 11]
    assert len(building_cpus([Device("cpu", "a CPU")], cores)) == 16


def test_a_small_machine_builds_everywhere_and_still_parts_referee_and_runner():
    cores = [(0,), (1,)]
    assert building_cpus(gpus(5), cores) == [0, 1]
    assert timing_cores(*gpus(5), cores) == TimingCores(referee=(1,), runner=(0,))


def test_the_usable_cores_are_those_that_the_process_may_run_on():
    assert sorted(cpu for core in usable_cores() for cpu in core) == sorted(os.sched_getaffinity(0))
