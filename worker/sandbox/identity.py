"""Leaves the caller's namespaces, user and capabilities, as far as the kernel permits."""

import contextlib
import ctypes
import os
import struct
from pathlib import Path

from worker import linux

_FIRST_PRIVATE_UID = 0x6000_0000
_NOBODY = 65534
_CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH = 1, 2
_CAPABILITY_VERSION_3 = 0x20080522
_SECURE_NOROOT, _SECURE_NO_SETUID_FIXUP = 1, 4
_AMBIENT_RAISE = 2


def enter_namespaces() -> bool:
    """Take an empty network and IPC namespace. True if that needed, and got, a user namespace too."""
    empty = linux.CLONE_NEWNET | linux.CLONE_NEWIPC
    uid, gid = os.geteuid(), os.getegid()
    try:
        linux.call("unshare", empty if uid == 0 else empty | linux.CLONE_NEWUSER)
    except OSError:
        return False
    if uid != 0:
        # AppArmor may grant the namespace and refuse the maps; files stay reachable without them.
        with contextlib.suppress(OSError):
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
            Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    return uid != 0


def drop_privileges(scratch: Path) -> bool:
    """True if the process now has a user id that no other sandbox has."""
    private_uid = _FIRST_PRIVATE_UID + os.getpid()
    kept = _become_other_user(scratch, private_uid) if os.geteuid() == 0 else None
    mask = 0 if kept is None else 1 << kept
    linux.call("capset", _header(), struct.pack("6I", mask, mask, mask, 0, 0, 0))
    if kept is not None:
        linux.prctl(linux.PR_CAP_AMBIENT, _AMBIENT_RAISE, kept)
    return os.geteuid() == private_uid


def _become_other_user(scratch: Path, private_uid: int) -> int | None:
    """Root ignores RLIMIT_NPROC, so it is left. Returns the one capability to keep.

    Root's Python often lies in a folder closed to others. The capability lets the new user read
    there, and Landlock still decides which folders can be reached at all.
    """
    held = ctypes.create_string_buffer(24)
    linux.call("capget", _header(), held)
    permitted = struct.unpack("6I", held.raw)[1]
    usable = [bit for bit in (_CAP_DAC_READ_SEARCH, _CAP_DAC_OVERRIDE) if permitted >> bit & 1]
    for uid in (private_uid, _NOBODY) if usable else ():
        with contextlib.suppress(OSError):
            linux.prctl(linux.PR_SET_SECUREBITS, _SECURE_NOROOT | _SECURE_NO_SETUID_FIXUP)
            for path in (scratch, *scratch.rglob("*")):
                os.chown(path, uid, uid, follow_symlinks=False)
            os.setgroups([])
            os.setresgid(uid, uid, uid)
            os.setresuid(uid, uid, uid)
            return usable[0]
    return None


def _header() -> object:
    return ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
