"""Whether this machine can isolate a submission, and what would let it."""

import os
import re

from worker.sandbox import landlock, seccomp

_GVISOR_BUILD = "Sun Jan 10 15:06:54 PST 2016"
"""gVisor reports this date, whatever its version."""


def missing_isolation() -> str | None:
    """Why this machine cannot isolate a submission, and what to do, or None if it can."""
    if not landlock.abi_version():
        return _without_landlock(os.uname())
    if not seccomp.supported():
        return "the system call filter knows only x86_64 and aarch64"
    return None


def is_wsl() -> bool:
    return "microsoft" in os.uname().release.lower()


def _without_landlock(system: os.uname_result) -> str:
    if _GVISOR_BUILD in system.version or "gvisor" in system.release:
        return "this is gVisor, which has no Landlock. Use a virtual machine, or a container under runc"
    if is_wsl():
        return "this WSL kernel has no Landlock. Run `wsl --update` in Windows, and use WSL2"
    if [int(part) for part in re.findall(r"\d+", system.release)[:2]] < [5, 13]:
        return f"Linux {system.release} has no Landlock. Use a host with 5.13 or later"
    return (
        "Landlock is switched off or filtered out. Add landlock to the kernel's lsm= list, and in a "
        "container allow the landlock_* system calls, as a current Docker does"
    )
