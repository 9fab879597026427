"""The trusted side's handle on sandboxes."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from common.cancellation import on_cancel, raise_if_cancelled
from worker.sandbox.packages import package_access
from worker.sandbox.policy import Exit, Policy
from worker.sandbox.scratch import sweep_abandoned
from worker.sandbox.stand_ins import stand_ins
from worker.sandbox.support import missing_isolation
from worker.sandbox.system import bare_environment, readable_paths
from worker.sandbox.vendor_libraries import without_libraries

if TYPE_CHECKING:
    from common.settings import Settings


class SandboxUnavailable(RuntimeError):
    """This machine, as it is set up, cannot isolate a submission."""


class SandboxFailed(RuntimeError):
    """A sandbox could not be started or watched. Never the submission's doing."""


class Sandbox:
    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self._waiting = threading.Lock()
        self._lines = line.makefile()
        self._said: dict[str, object] = {}

    def process_group(self) -> int:
        """Only of a sandbox that is known to have started."""
        with self._waiting:
            if not self._said:
                self._said |= json.loads(self._lines.readline() or "{}")
        if not isinstance(group := self._said.get("pid"), int):
            raise SandboxFailed("The sandbox failed: its warden died.")
        return group

    def wait(self) -> Exit:
        """Returns once no process of the sandbox is left. Raises Cancelled if its job was."""
        with on_cancel(self.stop):
            ended = self._exit()
        raise_if_cancelled()
        return ended

    def _exit(self) -> Exit:
        with self._waiting:
            if not self._lines.closed:
                self._read_from_warden()
        if isinstance(ended := self._said.get("exit"), dict):
            return Exit(**ended)
        raise SandboxFailed(f"The sandbox failed: {self._said.get('fault', 'its warden died')}.")

    def stop(self) -> None:
        """Kill it without waiting."""
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)

    def kill(self) -> Exit:
        self.stop()
        return self._exit()

    def _read_from_warden(self) -> None:
        said = self._said
        with self._line, self._lines as lines, contextlib.suppress(ConnectionError, ValueError):
            for line in lines:
                said |= json.loads(line)
                if "exit" in said:
                    return
        if isinstance(group := said.get("pid"), int):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)


class Launcher:
    """Starts sandboxes by forking an interpreter that has already imported `preload`. Thread-safe."""

    def __init__(
        self, settings: Settings, preload: Sequence[str] = (), stand_ins: Path | None = None
    ) -> None:
        if (missing := missing_isolation()) and not settings.unsafe_no_sandbox:
            raise SandboxUnavailable(
                f"Submissions cannot be isolated here: {missing}. KERNELJUDGE_UNSAFE_NO_SANDBOX=1 runs them "
                "anyway, with access to all your files and to the judge itself."
            )
        for private in (settings.home, settings.cache):
            for public in readable_paths():
                if private.is_relative_to(Path(public).resolve()):
                    raise SandboxUnavailable(f"Move {private} out of {public}, which submissions can read.")
        sweep_abandoned(settings)
        self._packages, self._package_folders = package_access((settings.home, settings.cache))
        self._preload = list(preload)
        self._stand_ins = stand_ins
        self.can_hide_libraries = bool(stand_ins) and not missing
        self._lock = threading.Lock()
        self._live: weakref.WeakSet[Sandbox] = weakref.WeakSet()
        self._closed = False
        self._start_server()

    def start(
        self, policy: Policy, *, argv: Sequence[str | Path] = (), entry: str = "", fds: Sequence[int] = ()
    ) -> Sandbox:
        """Run a command, or call `entry` ("module:function") with copies of `fds` as its arguments."""
        readable = [*readable_paths(), *self._packages, *policy.readable]
        policy = dataclasses.replace(policy, readable=readable, listable=self._package_folders)
        if self._stand_ins and policy.library_free:
            policy = _with_stand_ins(policy, self._stand_ins)
        request = {"policy": dataclasses.asdict(policy), "argv": list(argv), "entry": entry}
        line, wardens_end = socket.socketpair()
        sandbox = Sandbox(line)
        try:
            with wardens_end, self._lock:
                if self._closed:
                    raise SandboxFailed("The launcher is closed.")
                if self._server.poll() is not None:
                    self._control.close()
                    self._start_server()
                socket.send_fds(self._control, [b"+"], [wardens_end.fileno(), *fds])
                self._live.add(sandbox)
            line.sendall(json.dumps(request, default=str).encode() + b"\n")
        except OSError as error:
            raise SandboxFailed(f"The sandbox could not be started: {error}.") from error
        return sandbox

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._server.kill()
            self._server.wait()
            self._control.close()
            live = list(self._live)
        for sandbox in live:
            with contextlib.suppress(SandboxFailed):
                sandbox.kill()

    def _start_server(self) -> None:
        self._control, servers_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        told = {"KERNELJUDGE_STAND_INS": str(self._stand_ins)} if self._stand_ins else {}
        with servers_end:
            descriptor = servers_end.fileno()
            self._server = subprocess.Popen(
                [sys.executable, "-P", "-m", "worker.sandbox.forkserver", str(descriptor), *self._preload],
                pass_fds=[descriptor],
                env=bare_environment() | told,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                # A signal to the worker's group must leave the wardens alive to clean up.
                process_group=0,
            )


def _with_stand_ins(policy: Policy, folder: Path) -> Policy:
    readable, listable = without_libraries(policy.readable)
    searched = (bare_environment() | dict(policy.env)).get("LD_LIBRARY_PATH")
    return dataclasses.replace(
        policy,
        readable=[*readable, folder],
        listable=[*policy.listable, *listable],
        env={**policy.env, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(folder), searched]))},
    )


def warm_launcher(
    settings: Settings, preload: str = "worker.sandbox.preload", *, with_libraries: bool = False
) -> Launcher:
    """A launcher whose sandboxes start with torch imported and CUDA untouched."""
    if folder := None if with_libraries else stand_ins(settings.cache):
        return Launcher(settings, ["worker.sandbox.preload_stand_ins", preload], folder)
    return Launcher(settings, [preload])
