"""Starts the real commands for tests and benchmarks."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import httpx
import psutil

from common.settings import Settings
from store.database import Database
from store.keys import create_key

KERNELJUDGE = [sys.executable, "-P", "-m", "app.cli.main"]
REPOSITORY = Path(__file__).resolve().parents[2]


def eventually(condition, seconds=180, what=None):
    """Waits until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(0.02)
    return value


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def environment(home, cache_dir, extra=None):
    outer = {name: value for name, value in os.environ.items() if not name.startswith("KERNELJUDGE_")}
    outer["KERNELJUDGE_IGNORE_CPU_LOAD"] = "1"
    return outer | {"KERNELJUDGE_HOME": str(home), "KERNELJUDGE_CACHE_DIR": str(cache_dir)} | (extra or {})


class Command:
    """A long-running command whose output goes to a file."""

    def __init__(self, argv, env, cwd=None):
        self.argv, self.env, self.cwd = argv, env, cwd
        self._log = Path(tempfile.gettempdir(), f"kerneljudge-{uuid.uuid4().hex}.log")
        self._seen = set()
        self.process = None

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                self.argv, env=self.env, cwd=self.cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        return self

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def wait_for_output(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not ended, self.output
            return match

        return eventually(found, what=pattern)

    def descendants(self):
        """Also remembers them, so that `leftovers` finds those whose parent has died."""
        with contextlib.suppress(psutil.NoSuchProcess):
            found = (
                psutil.Process(self.process.pid).children(recursive=True)
                if self.process.poll() is None
                else []
            )
            self._seen.update(found)
            return found
        return []

    def worker(self, name):
        """The live worker process called build or cpu, if there is one."""
        for process in self.descendants():
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.ppid() == self.process.pid and f"-{name}-" in " ".join(process.cmdline()):
                    return process
        return None

    def leftovers(self):
        return [process for process in self._seen if is_running(process)]

    def stop(self, how=signal.SIGINT):
        """Returns the exit status, once every process that it started is gone too."""
        self.descendants()
        self.process.send_signal(how)
        try:
            status = self.process.wait(120)
            eventually(lambda: not self.leftovers(), 60, "its processes to end")
        finally:
            self.process.kill()
            for process in self.leftovers():
                process.kill()
        return status

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            print(self.output[-8000:])
            self._log.unlink()


class Server(Command):
    """`kerneljudge serve` on a free loopback port. It can be stopped and started again."""

    def __init__(self, home, cache_dir, *flags, env=None, device="cpu", program=KERNELJUDGE, cwd=None):
        argv = [*program, "serve", "--port", "0", *(["--device", device] if device else []), *flags]
        super().__init__(argv, environment(home, cache_dir, env), cwd)
        self.settings = Settings(
            home=home, cache_dir=cache_dir, database_url=self.env.get("KERNELJUDGE_DATABASE_URL")
        )
        self.http = None

    def start(self):
        super().start()
        self.url = "http://127.0.0.1:" + self.wait_for_output(r"is at http://\S+:(\d+)\n")[1]
        self.http = httpx.Client(base_url=self.url, timeout=90, trust_env=False)
        self.http.get("/readyz").raise_for_status()
        return self

    def stop(self, how=signal.SIGINT):
        if self.http:
            self.http.close()
        return super().stop(how)

    def submit(self, code, problem=2, size="small", **fields):
        answer = self.http.post(
            "/v1/submissions", json={"code": code, "problem": problem, "size": size, **fields}
        )
        assert answer.status_code == 202, answer.text
        return answer.json()["id"]

    def get(self, submission_id, wait=0):
        return (
            self.http.get(f"/v1/submissions/{submission_id}", params={"wait": wait}).raise_for_status().json()
        )

    def wait(self, submission_id):
        """The submission, once it is done."""

        def done():
            view = self.get(submission_id, wait=10)
            return view["status"] == "done" and view

        return eventually(done, 480, f"submission {submission_id}")

    def create_key(self, author, **limits):
        with contextlib.closing(Database(self.settings)) as database, database.transaction() as session:
            return create_key(session, author, **limits)[1]
