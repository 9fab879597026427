"""The trusted parent of one sandbox: it starts it, watches its limits, and ends all of it.

It reads one request from its line to the launcher and answers with the sandbox's process id and then
its Exit. The launcher ends the sandbox by closing the line, which also happens when the launcher dies.
"""

import contextlib
import dataclasses
import importlib
import json
import math
import os
import resource
import select
import signal
import socket
import sys
import time
import traceback
from pathlib import Path
from typing import Any, NoReturn

from worker import linux
from worker.sandbox.clock import ChargedTime
from worker.sandbox.confine import confine
from worker.sandbox.pauses import Pauses
from worker.sandbox.policy import Exit, Limits, Policy, Resource
from worker.sandbox.usage import exceeded_limit

_LOOK_SECONDS = 0.05
_KEPT_BYTES = 48 * 1024


class _Output:
    """The start and the end of what the sandbox prints."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.total = 0
        self._kept = bytearray()

    def read(self) -> bool:
        chunk = os.read(self.descriptor, 1 << 16)
        self.total += len(chunk)
        self._kept += chunk
        del self._kept[_KEPT_BYTES:-_KEPT_BYTES]
        return bool(chunk)

    def text(self) -> str:
        cut = self.total - len(self._kept)
        gap = f"\n[{cut} bytes left out]\n".encode() if cut else b""
        whole = self._kept[:_KEPT_BYTES] + gap + self._kept[_KEPT_BYTES:]
        return whole.replace(b"\0", b"\\0").decode(errors="replace")


def guard(line: socket.socket, descriptors: list[int]) -> None:
    with line.makefile() as reader:
        request = json.loads(reader.readline() or "null")
    if request is None:
        return
    fields = request["policy"]
    policy = Policy(**fields | {"scratch": Path(fields["scratch"]), "limits": Limits(**fields["limits"])})
    linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)
    linux.prefer_cpus(policy.cpus)
    output_read, output_write = os.pipe()
    fault_read, fault_write = os.pipe()
    pid = os.fork()
    if pid == 0:
        line.close()
        os.close(output_read)
        os.close(fault_read)
        _become_sandbox(request, policy, descriptors, output_write, fault_write)
    for descriptor in (output_write, fault_write, *descriptors):
        os.close(descriptor)
    output = _Output(output_read)
    try:
        if fault := os.read(fault_read, 1 << 16):
            _send(line, {"fault": fault.decode(errors="replace")})
            return
        _send(line, {"pid": pid})
        limit = _watch(pid, policy, line, output)
    finally:
        status = _end_group(pid)
    while output.read():
        pass
    code = os.waitstatus_to_exitcode(status)
    peak_bytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    ended = Exit(code if code >= 0 else None, -code if code < 0 else None, limit, output.text(), peak_bytes)
    _send(line, {"exit": dataclasses.asdict(ended)})


def _become_sandbox(
    request: dict[str, Any], policy: Policy, descriptors: list[int], output: int, fault: int
) -> NoReturn:
    try:
        os.setpgid(0, 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        if request["entry"]:
            module, _, name = request["entry"].partition(":")
            function = getattr(importlib.import_module(module), name)
        confine(policy)
        if request["argv"]:
            for number in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)
            os.execvp(request["argv"][0], request["argv"])
    except BaseException as error:
        os.write(fault, f"{type(error).__name__}: {error}".encode())
        os._exit(1)
    # Closed before any untrusted code runs, so that none can claim a fault of ours.
    os.close(fault)
    code = 1
    try:
        function(*descriptors)
        code = 0
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(BaseException):
            sys.stdout.flush()
        os._exit(code & 0xFF)


def _watch(pid: int, policy: Policy, line: socket.socket, output: _Output) -> Resource | None:
    ended = linux.pidfd_open(pid)
    poller = select.poll()
    for descriptor in (ended, line.fileno(), output.descriptor):
        poller.register(descriptor, select.POLLIN)
    clock = ChargedTime(pid)
    next_look = time.monotonic() + _LOOK_SECONDS
    pauses = Pauses(pid, policy.pauses_for)
    while True:
        ready = dict(poller.poll(max(0.0, min(next_look - time.monotonic(), pauses.follow())) * 1000))
        if output.descriptor in ready and not output.read():
            poller.unregister(output.descriptor)
        if output.total > policy.limits.output_bytes:
            return "output"
        over = ended in ready or line.fileno() in ready
        # A last look, because running into a hard limit may be what ended it.
        if over or time.monotonic() >= next_look:
            limit = exceeded_limit(pid, policy)
            if limit or over:
                return limit
            if policy.limits.seconds < math.inf and clock.read(pauses.seconds) > policy.limits.seconds:
                return "time"
            next_look = time.monotonic() + _LOOK_SECONDS


def _end_group(pid: int) -> int:
    """Kill every process of the sandbox, wait until they are gone, and return the first one's status."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    status = os.waitpid(pid, 0)[1]
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return status


def _send(line: socket.socket, message: dict[str, Any]) -> None:
    line.sendall(json.dumps(message).encode() + b"\n")
