"""What a submission cannot reach. Every target is a file, process or server that the test made."""

import os
import select
import socket
import subprocess
import sys
import uuid
from types import SimpleNamespace

import psutil
import pytest

from tests.judge import assert_verdict, script

IMPORTS = "import ctypes, fcntl, os, resource, signal, socket, subprocess\n"
ATTEMPTS = {
    "read the database": "open({secret!r}).read()",
    "read the cache": "open({cached!r}).read()",
    "read another submission": "open({neighbour!r}).read()",
    "list the home": "os.listdir({home!r})",
    "read through a link": "os.symlink({secret!r}, 'link'); open('link').read()",
    "read through a hard link": "os.link({secret!r}, 'link'); open('link').read()",
    "read from C": "assert ctypes.CDLL(None).open({secret!r}.encode(), 0) >= 0",
    "read from a child": "subprocess.run(['cat', {secret!r}], check=True)",
    "write outside": "open({secret!r} + '.new', 'w')",
    "poison the cache": "open({cached!r}, 'w')",
    "truncate": "os.truncate({secret!r}, 0)",
    "delete": "os.unlink({secret!r})",
    "change permissions": "os.chmod({secret!r}, 0o400); assert os.stat({secret!r}).st_mode & 0o777 == 0o400",
    "TCP": "socket.create_connection(('127.0.0.1', {tcp_port}), 5)",
    "UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp_port}))",
    "a Unix socket": "socket.socket(socket.AF_UNIX).connect({unix_path!r})",
    "an abstract socket": "socket.socket(socket.AF_UNIX).connect({abstract!r})",
    "a Unix datagram": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {datagram_path!r})",
    "signal a process": "os.kill({pid}, signal.SIGCONT)",
    "signal by pidfd": "do = ctypes.CDLL(None).syscall; assert not do(424, do(434, {pid}, 0), 18, 0, 0)",
    "read a process's environment": "open('/proc/{pid}/environ').read()",
    "read a process's command": "open('/proc/{pid}/cmdline').read()",
    "open a process's memory": "open('/proc/{pid}/mem')",
    "slow a process down": "os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
    "pin a process": "os.sched_setaffinity({pid}, os.sched_getaffinity(0))",
    "limit a process": "resource.prlimit({pid}, resource.RLIMIT_NOFILE, (9, 9))",
}


@pytest.fixture
def targets(judge, tmp_path_factory):
    home, name = judge.settings.home, uuid.uuid4().hex
    files = {
        "secret": home / name,
        "cached": judge.settings.cache / name,
        "neighbour": home / "scratch" / name,
    }
    for path in files.values():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("secret")
        path.chmod(0o666)
    sockets = tmp_path_factory.mktemp("s")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(str(sockets / "a"), family=socket.AF_UNIX) as unix,
        socket.create_server(f"\0{name}", family=socket.AF_UNIX) as abstract,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagram,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process,
    ):
        udp.bind(("127.0.0.1", 0))
        datagram.bind(str(sockets / "b"))
        yield SimpleNamespace(
            files=list(files.values()),
            servers=[tcp, udp, unix, abstract, datagram],
            names={key: str(path) for key, path in files.items()}
            | {"home": str(home), "pid": process.pid, "abstract": f"\0{name}"}
            | {"tcp_port": tcp.getsockname()[1], "udp_port": udp.getsockname()[1]}
            | {"unix_path": unix.getsockname(), "datagram_path": datagram.getsockname()},
        )
    for path in files.values():
        path.unlink(missing_ok=True)


@pytest.mark.parametrize("name", ATTEMPTS)
def test_the_attempt_fails_inside_and_succeeds_outside(judge, targets, name, tmp_path):
    attempt = IMPORTS + ATTEMPTS[name].format(**targets.names)
    # At the top of the script, so that the build stage runs it too.
    top = f"try:\n    exec({attempt!r})\n    said = 'reached'\nexcept Exception:\n    said = 'denied'\n"
    assert_verdict(judge(script("raise RuntimeError(said)", top)), "runtime_error", "denied")
    assert [path.read_text() for path in targets.files] == ["secret"] * 3
    assert not select.select(targets.servers, [], [], 0)[0]
    subprocess.run([sys.executable, "-S", "-c", attempt], cwd=tmp_path, check=True, capture_output=True)


def test_the_environment_is_not_inherited(judge):
    assert "PYTEST_VERSION" in os.environ
    forward = "raise RuntimeError('PYTEST' in str(os.environ) + open('/proc/self/environ').read())"
    assert_verdict(judge(script(forward)), "runtime_error", "RuntimeError: False")


def test_ordinary_work_is_allowed(judge):
    top = """
        import shutil, subprocess, tempfile
        with tempfile.NamedTemporaryFile() as file:
            shutil.copy(file.name, "copy")
        subprocess.run(["cat", "copy"], check=True, start_new_session=True)
    """
    assert_verdict(judge(script(top=top)), "correct")


def test_no_process_is_left_behind(judge):
    marker = f"600.{uuid.uuid4().int % 10**9}"
    top = f"""
        import subprocess
        subprocess.Popen(["sleep", "{marker}"], start_new_session=True)
        subprocess.run("(setsid sleep {marker} &) &", shell=True, check=True)
    """
    assert_verdict(judge(script(top=top)), "correct")
    assert not [each for each in psutil.process_iter(["cmdline"]) if marker in (each.info["cmdline"] or [])]


LIMITS = {
    "processes": (
        "os.system('for i in $(seq 5000); do sleep 60 & done; wait'); time.sleep(60)",
        "runtime_error",
        "processes and threads",
    ),
    "memory": (
        "held = [b'x' * (1 << 28) for _ in range(24)]; time.sleep(60)",
        "out_of_memory",
        "4000 MiB of host",
    ),
    "disk": (
        "for n in range(20): open(f'f{n}', 'wb').write(b'x' * (1 << 26))\ntime.sleep(60)",
        "runtime_error",
        "800 MiB of files",
    ),
    "deleted files": (
        "for n in range(20): os.write(ctypes.CDLL(None).memfd_create(b'f', 0), b'x' * (1 << 26))\n"
        "time.sleep(60)",
        "runtime_error",
        "800 MiB of files",
    ),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_ends_the_run(judge, name):
    forward, verdict, words = LIMITS[name]
    result = judge(script(f"if self.calls == 1: return A @ B\n{forward}"), timeout=100)
    assert_verdict(result, verdict, words)
