"""Measures from outside what a sandbox uses."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from worker.sandbox.policy import Policy, Resource

_MAX_FILES = 20_000
_BLOCK_BYTES = 512


def exceeded_limit(group: int, policy: Policy) -> Resource | None:
    tasks = memory = 0
    unlinked: dict[tuple[int, int], int] = {}
    for pid in members(group):
        with contextlib.suppress(OSError):
            # A process that ends while its threads are being listed has none, and raises no error.
            if threads := os.listdir(f"/proc/{pid}/task"):
                tasks += len(threads)
                # The first thread may have ended, and then shows neither memory nor files.
                live = Path(f"/proc/{pid}/task/{threads[-1]}")
                status = (live / "status").read_bytes()
                memory += sum(map(int, re.findall(rb"\n(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", status))) * 1024
                unlinked |= _unlinked_files(live / "fd")
    if tasks > policy.limits.tasks:
        return "processes"
    if memory > policy.limits.memory_bytes:
        return "memory"
    if sum(unlinked.values()) + folder_bytes(policy.scratch) > policy.limits.disk_bytes:
        return "disk"
    return None


def folder_bytes(folder: Path) -> float:
    """Infinite for a folder made so that it cannot be measured: closed, too deep or too full."""
    total = files = 0
    pending = [str(folder)]
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    files += 1
                    if files > _MAX_FILES:
                        return float("inf")
                    with contextlib.suppress(FileNotFoundError):
                        total += entry.stat(follow_symlinks=False).st_blocks * _BLOCK_BYTES
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return float("inf")
    return total


def tasks_of_user(uid: int) -> int:
    tasks = 0
    for pid in _process_ids():
        with contextlib.suppress(OSError):
            if os.stat(f"/proc/{pid}").st_uid == uid:
                tasks += len(os.listdir(f"/proc/{pid}/task"))
    return tasks


def members(group: int) -> list[int]:
    found = []
    for pid in _process_ids():
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == group:
                found.append(pid)
    return found


def kills_for_memory() -> int:
    """How many processes the kernel has ended for want of memory, in any container. 0 if it does not say."""
    with contextlib.suppress(OSError):
        if count := re.search(r"^oom_kill (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE):
            return int(count[1])
    return 0


def _process_ids() -> Iterator[int]:
    return (int(name) for name in os.listdir("/proc") if name.isdigit())


def _unlinked_files(descriptors: Path) -> dict[tuple[int, int], int]:
    sizes = {}
    for name in os.listdir(descriptors):
        with contextlib.suppress(OSError):
            info = os.stat(descriptors / name)
            if stat.S_ISREG(info.st_mode) and info.st_nlink == 0:
                sizes[info.st_dev, info.st_ino] = info.st_blocks * _BLOCK_BYTES
    return sizes
