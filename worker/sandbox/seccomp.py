"""The seccomp filter closes what Landlock leaves open. A denied call returns an error; it does not kill."""

import ctypes
import errno
import os
import platform
import socket
import struct
from collections.abc import Iterable

from worker import linux
from worker.sandbox.syscall_numbers import AUDIT_ARCHITECTURES, LAST_KNOWN, NUMBERS

Code = list[bytes]

_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_WORD = 0xFFFFFFFF

_DENIED = (
    *("connect", "io_uring_setup"),
    *("ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd", "perf_event_open", "ioprio_set"),
    *("unshare", "setns", "bpf", "userfaultfd", "syslog", "keyctl", "add_key", "request_key"),
    *("shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl"),
    *("msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink"),
    *("open_by_handle_at", "inotify_add_watch", "fanotify_init", "truncate"),
    *("chown", "fchown", "lchown", "fchownat"),
)
_UNSUPPORTED = (
    *("setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"),
    "fallocate",
)
# Their arguments lie behind a pointer that a filter cannot follow; libc falls back to the older call.
_ABSENT = ("clone3", "openat2")
# Ordinary programs (ninja, ld, shutil.copy) make these calls, so they report success and do nothing.
# Staying in one process group is what lets a single signal end the whole sandbox.
_IGNORED = ("setsid", "setpgid", "chmod", "fchmod", "fchmodat", "utime", "utimes", "utimensat", "futimesat")
_ON_ITSELF_ONLY = ("prlimit64", "sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler")

_DENIED_IOCTLS = (
    *(0x40086602, 0x401C5820, 0x40806685),  # set a file's flags, attributes or verity
    *(0x40305828, 0x4030582A, 0x40305839),  # reserve disk space
    *(0x8901, 0x8902),  # aim SIGIO at another process
)
_F_SETOWN, _F_SETOWN_EX = 8, 15


def supported() -> bool:
    return platform.machine() in AUDIT_ARCHITECTURES


def install(*, guard_signals: bool) -> None:
    """`guard_signals` is for where neither Landlock nor a user of its own keeps the sandbox's signals in."""
    machine = platform.machine()
    absent = _answer(errno.ENOSYS)
    code = [_op(_LOAD, 4), _op(_IF_EQUAL, AUDIT_ARCHITECTURES[machine], 1, 0), *absent]
    code += [_op(_LOAD, 0), _op(_IF_ABOVE, LAST_KNOWN, 0, 1), *absent]
    for name, checks in _rules(os.getpid(), guard_signals).items():
        number = NUMBERS[name][list(AUDIT_ARCHITECTURES).index(machine)]
        if number is not None:
            code += [_op(_IF_EQUAL, number, 0, len(checks) + 1), *checks, _op(_RETURN, _ALLOW)]
    code.append(_op(_RETURN, _ALLOW))
    program = ctypes.create_string_buffer(b"".join(code))
    linux.prctl(linux.PR_SET_SECCOMP, 2, struct.pack("HP", len(code), ctypes.addressof(program)))


def _rules(pid: int, guard_signals: bool) -> dict[str, Code]:
    # CUDA will not start without a Unix socket. Datagram ones could send without connecting.
    unix_socket = _only(0, [socket.AF_UNIX]) + _only(1, [socket.SOCK_STREAM, socket.SOCK_SEQPACKET], mask=0xF)
    # Before Linux 6.2, Landlock lets a read-only open truncate a file.
    open_mode = os.O_TRUNC | os.O_ACCMODE
    truncating = [os.O_TRUNC | os.O_RDONLY, open_mode]
    rules = {
        **dict.fromkeys(_DENIED, _answer(errno.EPERM)),
        **dict.fromkeys(_UNSUPPORTED, _answer(errno.EOPNOTSUPP)),
        **dict.fromkeys(_ABSENT, _answer(errno.ENOSYS)),
        **dict.fromkeys(_IGNORED, _answer(0)),
        **dict.fromkeys(_ON_ITSELF_ONLY, _only(0, [0, pid])),
        "setpriority": _only(0, [os.PRIO_PROCESS]) + _only(1, [0, pid]),
        "socket": unix_socket,
        "socketpair": unix_socket,
        "clone": _only(0, [0], mask=linux.CLONE_NEWUSER),
        "ioctl": _never(1, _DENIED_IOCTLS),
        "open": _never(1, truncating, mask=open_mode),
        "openat": _never(2, truncating, mask=open_mode),
        # These would hide the process from its warden, or let it outlive one.
        "prctl": _never(0, [linux.PR_SET_DUMPABLE, linux.PR_SET_PDEATHSIG]),
    }
    if guard_signals:
        rules |= dict.fromkeys(("tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"), _only(0, [pid]))
        rules |= dict.fromkeys(("tkill", "pidfd_send_signal"), _answer(errno.EPERM))
        rules |= {"kill": _only(0, [0, pid, -pid]), "fcntl": _never(1, [_F_SETOWN, _F_SETOWN_EX])}
    return rules


def _only(argument: int, values: Iterable[int], mask: int = _WORD) -> Code:
    allowed = list(values)
    skips = [_op(_IF_EQUAL, value, len(allowed) - index, 0) for index, value in enumerate(allowed)]
    return _load(argument, mask) + skips + _answer(errno.EPERM)


def _never(argument: int, values: Iterable[int], mask: int = _WORD) -> Code:
    code = _load(argument, mask)
    for value in values:
        code += [_op(_IF_EQUAL, value, 0, 1), *_answer(errno.EPERM)]
    return code


def _load(argument: int, mask: int) -> Code:
    return [_op(_LOAD, 16 + 8 * argument), _op(_AND, mask)]


def _answer(error_number: int) -> Code:
    return [_op(_RETURN, _ERRNO | error_number)]


def _op(opcode: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", opcode, skip_if_true, skip_if_false, value & _WORD)
