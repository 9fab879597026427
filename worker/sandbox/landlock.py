"""Landlock: which files can be reached, and from Linux 6.12 which processes can be signalled."""

import os
import stat
import struct
from collections.abc import Mapping

from worker.linux import call

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_CHAR, _MAKE_BLOCK, _TRUNCATE, _IOCTL_DEV = 1 << 6, 1 << 11, 1 << 14, 1 << 15
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEV

READ = _EXECUTE | _READ_FILE | _READ_DIR
LIST = _READ_DIR
USE = _READ_FILE | _READ_DIR | _WRITE_FILE | _TRUNCATE | _IOCTL_DEV
OWN = 0xFFFF & ~(_MAKE_CHAR | _MAKE_BLOCK | _IOCTL_DEV)

RENAMES_FROM = 2
SCOPES_SIGNALS_FROM = 6


def abi_version() -> int:
    """0 where the kernel has no Landlock."""
    try:
        return call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def restrict(rights_by_path: Mapping[str, int]) -> None:
    abi = abi_version()
    handled = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(abi, 16)) - 1
    tcp = 0b11 if abi >= 4 else 0
    scopes = 0b11 if abi >= SCOPES_SIGNALS_FROM else 0
    attributes = struct.pack("QQQ", handled, tcp, scopes)
    ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in rights_by_path.items():
        try:
            target = os.open(path, os.O_PATH)
        except OSError:
            continue
        if not stat.S_ISDIR(os.fstat(target).st_mode):
            rights &= _FILE_RIGHTS
        call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & handled, target), 0)
        # Kept open under /proc, whose inodes are made anew, without their rule, once nothing holds them.
        if not path.startswith("/proc/"):
            os.close(target)
    call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
