import contextlib
import os
import subprocess
import sys
import time

import pytest

from kerneljudge import GradeRequest
from tests.judge import Judge, assert_verdict, script
from worker.hardware.cores import TimingCores, building_cpus, timing_cores, usable_cores
from worker.hardware.devices import Device
from worker.ipc.quiet import QUIET_FILE, Quiet
from worker.linux import prefer_cpus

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


def test_builds_are_asked_to_pause_while_short_calls_are_timed_and_no_longer(settings, tmp_path, device):
    # A cache of its own, which no other test's referee uses.
    settings = settings.model_copy(update={"cache_dir": tmp_path / "cache"})
    quiet = Quiet(settings.cache / QUIET_FILE)
    with contextlib.closing(Judge(settings, device)) as judge:
        assert_verdict(judge(script()), "correct")
        assert not quiet.is_asked()
        # It hangs in a window that follows short ones.
        hanging = script("self.calls > 3 and time.sleep(60); return A @ B")
        graded = judge.grader.submit(GradeRequest(problem=2, code=hanging, size="small", timeout=1))
        asked = 0
        while not graded.done():
            asked += quiet.is_asked()
            time.sleep(0.1)
        assert_verdict(graded.result(), "timeout")
        assert asked >= 5
        assert not quiet.is_asked()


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
