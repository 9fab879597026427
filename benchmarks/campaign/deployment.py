"""The service that the campaign starts, and its processes by kind. No other process is ever touched."""

import contextlib
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import psutil

from common.settings import Settings
from tests.service.harness import KERNELJUDGE, environment, is_running
from tests.service.servers import Postgres, Redis, free_port

LEASE_SECONDS = 10
MAX_ATTEMPTS = 10
"""A job that is beside more deaths of its worker than this ends as internal_error, as it should."""
_BELOW = {"worker": "fork server", "fork server": "warden", "warden": "sandbox", "sandbox": "sandbox"}


class Deployment:
    """`embedded` is `serve` alone. `team` is an API, two worker commands, Redis and PostgreSQL."""

    def __init__(self, stack: contextlib.ExitStack, backend: str, folder: Path, cache: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.servers: dict[str, Redis | Postgres] = {}
        self._env = {
            "KERNELJUDGE_LEASE_SECONDS": str(LEASE_SECONDS),
            "KERNELJUDGE_MAX_ATTEMPTS": str(MAX_ATTEMPTS),
            "KERNELJUDGE_BUILD_JOBS": "2",
        }
        self._commands = {"api": ["serve", "--port", str(self.port), "--device", "cpu"]}
        if backend == "team":
            redis, postgres = stack.enter_context(Redis()), stack.enter_context(Postgres())
            self.servers = {"redis": redis, "postgres": postgres}
            self._env["KERNELJUDGE_BROKER_URL"] = redis.url
            self._env["KERNELJUDGE_DATABASE_URL"] = postgres.new_database()
            self._commands["api"].append("--no-workers")
            self._commands |= {
                role: ["worker", "--role", role, "--device", "cpu"] for role in ("build", "run")
            }
        self.settings = Settings(
            home=folder / "api", cache_dir=cache, database_url=self._env.get("KERNELJUDGE_DATABASE_URL")
        )
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._seen: set[psutil.Process] = set()
        self.exit_statuses: Counter[int] = Counter()
        stack.callback(self._kill_what_is_left)

    def start_what_has_ended(self) -> None:
        """As systemd would. The service's own supervisor looks after everything below a command."""
        for name, arguments in self._commands.items():
            if ended := self._running.get(name):
                if ended.poll() is None:
                    continue
                self.exit_statuses[ended.returncode] += 1
            env = environment(self.folder / name, self.settings.cache, self._env)
            with (self.folder / f"{name}.log").open("a") as log:
                self._running[name] = subprocess.Popen(
                    [*KERNELJUDGE, *arguments], env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
                )

    def processes(self) -> dict[str, list[psutil.Process]]:
        found: dict[str, list[psutil.Process]] = defaultdict(list)
        for name, server in self.servers.items():
            found[name].append(psutil.Process(server.process.pid))
        for name, command in self._running.items():
            if command.poll() is not None:
                continue
            root = psutil.Process(command.pid)
            kinds = {root.pid: "supervisor" if name != "api" else "api" if self.servers else "serve"}
            # Parents come before their children.
            for process in [root, *root.children(recursive=True)]:
                self._seen.add(process)
                with contextlib.suppress(psutil.NoSuchProcess, KeyError):
                    if process is not root:
                        kinds[process.pid] = _kind_of(process, kinds[process.ppid()])
                    found[kinds[process.pid]].append(process)
        self._seen = set(self.leftovers())
        return found

    def stop(self) -> None:
        self.processes()
        for command in self._running.values():
            command.terminate()
        for command in self._running.values():
            command.wait(120)
        psutil.wait_procs(self.leftovers(), 60)

    def leftovers(self) -> list[psutil.Process]:
        return list(filter(is_running, self._seen))

    def tracebacks(self) -> int:
        return sum(log.read_text(errors="replace").count("Traceback") for log in self.folder.glob("*.log"))

    def _kill_what_is_left(self) -> None:
        self.processes()
        for process in self.leftovers():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def _kind_of(process: psutil.Process, parents_kind: str) -> str:
    if parents_kind in ("serve", "supervisor"):
        return "worker"
    words = process.cmdline()
    if parents_kind == "worker" and "worker.sandbox.forkserver" not in words:
        return "referee" if "worker.referee.main" in words else "other"
    return _BELOW[parents_kind]
