"""A sandbox's processes come and go while the warden looks at them."""

import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from worker.sandbox import Limits, Policy
from worker.sandbox.usage import exceeded_limit


@pytest.fixture
def two_processes():
    first = subprocess.Popen(["sleep", "600"], process_group=0)
    second = subprocess.Popen(["sleep", "600"], process_group=first.pid)
    yield first, second
    for process in (first, second):
        process.kill()
        process.wait()


@pytest.mark.parametrize("folder", ["task", "fd"])
@pytest.mark.parametrize(("memory_bytes", "limit"), [(1 << 30, None), (1, "memory")])
def test_a_process_that_ends_in_mid_look_leaves_the_others_measured(
    two_processes, folder, memory_bytes, limit, settings, tmp_path, monkeypatch
):
    leaving, list_folder = two_processes[0], os.listdir

    def end_it_between_opening_and_reading(path):
        if not (str(path).startswith(f"/proc/{leaving.pid}/") and str(path).endswith(folder)):
            return list_folder(path)
        with os.scandir(path) as entries:
            leaving.kill()
            leaving.wait()
            return [entry.name for entry in entries]

    monkeypatch.setattr(os, "listdir", end_it_between_opening_and_reading)
    limits = replace(Limits.of(settings, 10), memory_bytes=memory_bytes)
    assert exceeded_limit(leaving.pid, Policy(tmp_path, limits=limits)) == limit
    assert leaving.returncode is not None


FORKS = """
import os, sys, time
block = bytearray(b"x") * (16 << 20)
for _ in range(16):
    if not os.fork():
        if sys.argv[1] == "writing":
            block[::4096] = bytes(len(block) // 4096)
        os.write(1, b".")
        break
time.sleep(600)
"""


@pytest.mark.parametrize(("forks", "limit"), [("idle", None), ("writing", "memory")])
def test_pages_that_forks_share_count_once(forks, limit, settings, tmp_path):
    argv = [sys.executable, "-S", "-c", FORKS, forks]
    with subprocess.Popen(argv, process_group=0, stdout=subprocess.PIPE) as first:
        try:
            first.stdout.read(16)
            limits = replace(Limits.of(settings, 10), memory_bytes=128 << 20)
            assert exceeded_limit(first.pid, Policy(tmp_path, limits=limits)) == limit
        finally:
            os.killpg(first.pid, signal.SIGKILL)
