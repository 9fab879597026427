"""One tool and one call of the script, together in a sandbox."""

import contextlib
import json
import os
import shutil
import socket
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from common.settings import Settings
from problems import Problem
from worker.build.bundle import Bundle
from worker.diagnose import target_files as files
from worker.diagnose.connector import connector_library, serve_connections
from worker.diagnose.target_files import Target
from worker.diagnose.tools import Tool
from worker.execute.device_policy import device_policy
from worker.hardware.devices import Device
from worker.ipc import runner_files
from worker.sandbox import Launcher, Policy, SandboxFailed, read_untrusted, scratch_folder
from worker.sandbox.system import PACKAGE_ROOT, SANDBOX_PACKAGES, bare_environment, readable_paths

_STAGES = "worker.diagnose.sandboxed.stages"
_MAX_REPORT_BYTES = 1 << 20


@dataclass(frozen=True)
class Command:
    tool: Tool
    options: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Subject:
    """What is diagnosed, and where."""

    settings: Settings
    device: Device
    launcher: Launcher
    problem: Problem
    bundle: Bundle
    target: Target


class ToolRun:
    def __init__(self, subject: Subject, command: Command, seconds: float) -> None:
        """`seconds` count from the call of forward. Loading has the limit that it has in any run."""
        self.seconds = seconds
        self.out_of_time = False
        self._called = False
        self._deadline = time.monotonic() + subject.settings.load_seconds
        with contextlib.ExitStack() as resources:
            self._folder = resources.enter_context(scratch_folder(subject.settings))
            self._unpack(subject)
            line, tools_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with tools_end:
                self.sandbox = subject.launcher.start(
                    self._policy(subject, command),
                    entry=f"{_STAGES}:become_tool",
                    fds=[tools_end.fileno()],
                )
            resources.callback(self._wait)
            resources.callback(self.sandbox.stop)
            arguments = (line, self.sandbox.process_group())
            threading.Thread(target=serve_connections, args=arguments, daemon=True).start()
            self._waiter = threading.Thread(target=self._wait, daemon=True)
            self._waiter.start()
            self._resources = resources.pop_all()

    def goes_on(self) -> bool:
        """Stops it once its time is up."""
        if not self._called and self.input_addresses():
            self._called, self._deadline = True, time.monotonic() + self.seconds
        if self._waiter.is_alive() and time.monotonic() > self._deadline:
            self.out_of_time = True
            self.sandbox.stop()
        return self._waiter.is_alive()

    def report(self) -> str:
        """So far."""
        return self._read(files.REPORT)

    def input_addresses(self) -> str:
        """Empty until forward is called."""
        return self._read(f"{files.SCRIPT_FOLDER}/{files.INPUT_ADDRESSES}")

    def close(self) -> None:
        self._resources.close()

    def _wait(self) -> None:
        with contextlib.suppress(SandboxFailed):
            self.sandbox.wait()

    def _read(self, name: str) -> str:
        try:
            return read_untrusted(self._folder / name, _MAX_REPORT_BYTES).decode(errors="replace")
        except OSError:
            return ""

    def _unpack(self, subject: Subject) -> None:
        for name in (files.TOOL_FOLDER, files.SHARED_FOLDER, files.PACKAGES_FOLDER):
            (self._folder / name).mkdir()
        for package in SANDBOX_PACKAGES:
            (self._folder / files.PACKAGES_FOLDER / package).symlink_to(PACKAGE_ROOT / package)
        shutil.copy(connector_library(subject.settings), self._folder / files.CONNECTOR)
        own = subject.bundle.unpack(self._folder / files.SCRIPT_FOLDER).parent
        (own / files.TARGET).write_text(subject.target.model_dump_json())
        (own / runner_files.REFERENCE).write_bytes(subject.problem.file_bytes)

    def _policy(self, subject: Subject, command: Command) -> Policy:
        folder = self._folder
        plain = device_policy(subject.settings, subject.device, folder)
        kept = [str(path) for path in Path("/").iterdir() if path.name != "proc"]
        kept += [path for path in map(str, (*readable_paths(), *plain.readable)) if path.startswith("/proc/")]
        target = [sys.executable, "-P", "-m", _STAGES, str(folder / files.SCRIPT_FOLDER), *kept]
        tool = [str(command.tool.program), "--log-file", str(folder / files.REPORT), *command.options]
        env = {
            "HOME": str(folder / files.TOOL_FOLDER),
            "TMPDIR": str(folder / files.SHARED_FOLDER),
            "PYTHONPATH": f"{folder / files.PACKAGES_FOLDER}{os.pathsep}{bare_environment()['PYTHONPATH']}",
            "LD_PRELOAD": str(folder / files.CONNECTOR),
            "KERNELJUDGE_TOOL": json.dumps([*tool, *target]),
        }
        return replace(
            plain,
            readable=[*plain.readable, command.tool.folder],
            # CUDA writes to its process's folder there, whose number is not known yet.
            devices=[*plain.devices, "/proc"],
            env={**plain.env, **command.env, **env},
        )
