"""Runs a command as an ordinary user: python -m tests.sandbox.as_user [--no-namespaces] COMMAND...

Root's Python may lie in a folder closed to others. A private mount namespace opens the way to it, and
changes nothing on the machine.
"""

import ctypes
import errno
import os
import platform
import struct
import sys
from pathlib import Path

from worker import linux
from worker.sandbox import seccomp
from worker.sandbox.syscall_numbers import NUMBERS

USER = 54321
CLONE_NEWNS, MS_BIND, MS_REC, MS_PRIVATE = 0x20000, 0x1000, 0x4000, 0x40000


def open_the_way(folders):
    linux.call("unshare", CLONE_NEWNS)
    linux.call("mount", b"none", b"/", 0, MS_REC | MS_PRIVATE, 0)
    handles = {folder: os.open(folder, os.O_PATH) for folder in folders}
    closed = {above for folder in folders for above in folder.parents if not above.stat().st_mode & 0o001}
    for above in sorted(closed):
        if above.exists():
            linux.call("mount", b"none", bytes(above), b"tmpfs", 0, b"mode=755")
    for folder, handle in handles.items():
        if not folder.exists():
            folder.mkdir(parents=True)
            linux.call("mount", f"/proc/self/fd/{handle}".encode(), bytes(folder), 0, MS_BIND | MS_REC, 0)


def forbid_namespaces():
    """As a container's default filter does."""
    number = NUMBERS["unshare"][platform.machine() == "aarch64"]
    code = [seccomp._op(seccomp._LOAD, 0), seccomp._op(seccomp._IF_EQUAL, number, 0, 1)]
    code += [*seccomp._answer(errno.EPERM), seccomp._op(seccomp._RETURN, seccomp._ALLOW)]
    program = ctypes.create_string_buffer(b"".join(code))
    linux.prctl(linux.PR_SET_SECCOMP, 2, struct.pack("HP", len(code), ctypes.addressof(program)))


if __name__ == "__main__":
    command = sys.argv[1:]
    open_the_way(
        sorted({Path(path).resolve() for path in (sys.base_prefix, sys.prefix, ".", os.environ["HOME"])})
    )
    if command[0] == "--no-namespaces":
        forbid_namespaces()
        del command[0]
    os.setgroups([])
    os.setgid(USER)
    os.setuid(USER)
    os.chdir(os.getcwd())
    os.execv(command[0], command)
