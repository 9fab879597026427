"""The one connection that a tool needs, and that no sandbox may make: to the process that it started."""

import contextlib
import errno
import os
import re
import socket
from pathlib import Path

from common.settings import Settings
from worker.execute.c_libraries import c_library

_SOURCE = Path(__file__).with_name("connector.c")
_TARGET = re.compile(rb"\0nv_target_process_(\d{1,7})")
"""The abstract name on which both tools' injected libraries listen."""
_FAMILY_BYTES = 2


def connector_library(settings: Settings) -> Path:
    return c_library(settings, _SOURCE)


def serve_connections(line: socket.socket, group: int) -> None:
    """Connects each socket that arrives, if its target is in the sandbox. Ends with the sandbox."""
    with line, contextlib.suppress(OSError):
        while True:
            address, descriptors, _, _ = socket.recv_fds(line, 128, 1)
            if not descriptors:
                return
            try:
                error = _connect(descriptors[0], address[_FAMILY_BYTES:], group)
            finally:
                os.close(descriptors[0])
            line.send(bytes([error]))


def _connect(descriptor: int, name: bytes, group: int) -> int:
    try:
        if not (target := _TARGET.fullmatch(name)) or os.getpgid(int(target[1])) != group:
            return errno.EPERM
        theirs = socket.socket(fileno=descriptor)
        try:
            return theirs.connect_ex(name) if theirs.family == socket.AF_UNIX else errno.EPERM
        finally:
            theirs.detach()
    except OSError:
        return errno.ECONNREFUSED
