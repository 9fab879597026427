import contextlib
import os
import subprocess
import sys
import time

import psutil
import pytest

from common.settings import Settings
from tests.service.harness import eventually
from worker.ipc.quiet import Quiet
from worker.sandbox import (
    Launcher,
    Limits,
    Policy,
    SandboxFailed,
    SandboxUnavailable,
    landlock,
    read_untrusted,
    scratch_folder,
)


@pytest.fixture
def launcher(settings):
    with contextlib.closing(Launcher(settings)) as launcher:
        yield launcher


def run(launcher, settings, argv, seconds=60):
    with scratch_folder(settings) as folder:
        return launcher.start(Policy(folder, Limits.of(settings, seconds)), argv=argv).wait()


def test_a_command_ends_with_its_status_and_output(launcher, settings):
    ended = run(launcher, settings, ["sh", "-c", "echo out; echo err >&2; exit 3"])
    assert (ended.code, ended.limit, ended.output) == (3, None, "out\nerr\n")


def test_a_command_starts_on_the_cpus_of_its_policy(launcher, settings):
    with scratch_folder(settings) as folder:
        policy = Policy(folder, Limits.of(settings, 60), cpus=[max(os.sched_getaffinity(0))])
        assert launcher.start(policy, argv=["nproc"]).wait().output == "1\n"


def stopped_in(folder):
    children = psutil.Process().children(recursive=True)
    with contextlib.suppress(psutil.NoSuchProcess):
        return any(each.status() == psutil.STATUS_STOPPED and each.cwd() == str(folder) for each in children)


def test_a_command_pauses_while_quiet_is_asked_and_is_not_charged_for_it(launcher, settings, tmp_path):
    quiet = Quiet(tmp_path / "quiet")
    quiet.ask(True)
    with scratch_folder(settings) as folder:
        policy = Policy(folder, Limits.of(settings, 2), pauses_for=tmp_path / "quiet")
        sandbox = launcher.start(policy, argv=["sh", "-c", "until [ -e go ]; do :; done"])
        eventually(lambda: stopped_in(folder))
        (folder / "go").touch()
        time.sleep(2.5)
        assert stopped_in(folder)
        quiet.ask(False)
        ended = sandbox.wait()
    assert (ended.code, ended.limit) == (0, None)


def test_endless_quiet_does_not_starve_a_command(launcher, settings, tmp_path):
    Quiet(tmp_path / "quiet").ask(True)
    with scratch_folder(settings) as folder:
        policy = Policy(folder, Limits.of(settings, 60), pauses_for=tmp_path / "quiet")
        assert launcher.start(policy, argv=["sleep", "0.5"]).wait().code == 0


def test_long_output_keeps_its_start_and_end(launcher, settings):
    output = run(launcher, settings, ["seq", "200000"]).output
    assert output.startswith("1\n2\n") and output.endswith("\n200000\n") and "bytes left out" in output


def test_the_time_limit(launcher, settings):
    assert run(launcher, settings, ["sleep", "600"], seconds=0.2).limit == "time"


def test_a_paused_host_is_not_charged(launcher, settings):
    with scratch_folder(settings) as folder:
        argv = ["sh", "-c", "until [ -e go ]; do sleep 0.02; done; sleep 0.2"]
        sandbox = launcher.start(Policy(folder, Limits.of(settings, 2)), argv=argv)
        warden = psutil.Process(sandbox.process_group()).parent()
        warden.suspend()
        time.sleep(2.5)
        warden.resume()
        (folder / "go").touch()
        ended = sandbox.wait()
    assert (ended.code, ended.limit) == (0, None)


def test_a_starved_command_is_charged_only_for_its_work(launcher, settings):
    cpu, work = [max(os.sched_getaffinity(0))], "import time\nwhile time.process_time() < 0.4: pass"
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as rival, scratch_folder(settings) as folder:
        try:
            os.sched_setaffinity(rival.pid, cpu)
            policy = Policy(folder, Limits.of(settings, 1), nice=19, cpus=cpu)
            sandbox = launcher.start(policy, argv=[sys.executable, "-S", "-c", work])
            time.sleep(2.5)
        finally:
            rival.kill()
        ended = sandbox.wait()
    assert (ended.code, ended.limit) == (0, None)


@pytest.mark.parametrize(
    "command",
    ["for i in 1 2 3 4 5 6 7 8; do (while :; do :; done) & done; wait", "while :; do kill -STOP 0; done"],
)
def test_a_command_cannot_stop_its_own_clock(launcher, settings, tmp_path, command):
    with scratch_folder(settings) as folder:
        cpu = [max(os.sched_getaffinity(0))]
        policy = Policy(folder, Limits.of(settings, 0.3), cpus=cpu, pauses_for=tmp_path / "quiet")
        assert launcher.start(policy, argv=["sh", "-c", command]).wait().limit == "time"


def test_a_missing_program_is_our_fault(launcher, settings):
    with pytest.raises(SandboxFailed, match="FileNotFoundError"):
        run(launcher, settings, ["no-such-program"])


def test_a_scratch_folder_goes_however_it_was_left(launcher, settings):
    nest = "import os\nos.mkdir('closed', 0)\nfor _ in range(3000): os.mkdir('d'); os.chdir('d')"
    assert run(launcher, settings, [sys.executable, "-c", nest]).limit == "disk"
    assert not list(settings.scratch.iterdir())


def test_only_plain_small_files_are_read_back(tmp_path):
    (tmp_path / "plain").write_text("four")
    (tmp_path / "link").symlink_to("plain")
    os.mkfifo(tmp_path / "fifo")
    assert read_untrusted(tmp_path / "plain", 4) == b"four"
    for name, limit in (("plain", 3), ("link", 4), ("fifo", 4)):
        with pytest.raises(OSError, match=name):
            read_untrusted(tmp_path / name, limit)


def test_without_isolation_nothing_runs_unless_asked(settings, monkeypatch):
    monkeypatch.setattr(landlock, "abi_version", lambda: 0)
    with pytest.raises(SandboxUnavailable, match="KERNELJUDGE_UNSAFE_NO_SANDBOX"):
        Launcher(settings)
    Launcher(settings.model_copy(update={"unsafe_no_sandbox": True})).close()


def test_a_home_that_submissions_could_read_is_refused():
    with pytest.raises(SandboxUnavailable, match="submissions can read"):
        Launcher(Settings(home=f"{sys.prefix}/lib/home"))


def test_the_filter_keeps_signals_in_where_landlock_cannot():
    code = """
import os, sys
from worker import linux
from worker.sandbox import seccomp
linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
os.kill(int(sys.argv[1]), 0)
seccomp.install(guard_signals=True)
os.kill(os.getpid(), 0)
print("ready")
os.kill(int(sys.argv[1]), 0)
"""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as target:
        done = subprocess.run([sys.executable, "-c", code, str(target.pid)], capture_output=True, text=True)
    assert done.stdout == "ready\n"
    assert "PermissionError" in done.stderr


def test_a_sandbox_dies_with_its_worker(settings):
    code = f"""
from common.settings import Settings
from worker.sandbox import *
settings = Settings(home={str(settings.home)!r})
with scratch_folder(settings) as folder:
    launcher = Launcher(settings)
    launcher.start(Policy(folder, Limits.of(settings, 600)), argv=["sh", "-c", "sleep 600 & wait"]).wait()
"""
    with subprocess.Popen([sys.executable, "-c", code]) as worker:
        family = []
        while not any(each.name() == "sleep" for each in family):
            assert worker.poll() is None
            time.sleep(0.05)
            family = psutil.Process(worker.pid).children(recursive=True)
        worker.kill()
    alive = psutil.wait_procs(family, timeout=30)[1]
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
