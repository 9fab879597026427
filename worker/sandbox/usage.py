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
_RESIDENT = ("status", b"RssAnon|RssShmem|VmSwap")
_SHARES = ("smaps_rollup", b"Pss_Anon|Pss_Shmem|SwapPss")


def exceeded_limit(group: int, policy: Policy) -> Resource | None:
    tasks, pids = 0, members(group)
    unlinked: dict[tuple[int, int], int] = {}
    for pid in pids:
        with contextlib.suppress(OSError):
            # A process that ends while its threads are being listed has none, and raises no error.
            if threads := os.listdir(f"/proc/{pid}/task"):
                tasks += len(threads)
                # The first thread may have ended, and then shows no files.
                unlinked |= _unlinked_files(Path(f"/proc/{pid}/task/{threads[-1]}/fd"))
    if tasks > policy.limits.tasks:
        return "processes"
    if _hold_more(pids, policy.limits.memory_bytes):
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


def _hold_more(pids: list[int], limit: int) -> bool:
    """A page that processes share is resident in each. Their shares of it add up, but are slow to read."""
    held = {pid: _memory(pid, *_RESIDENT) for pid in pids}
    # Twice, since a process that ends in mid-look passes its share on to those that are read after it.
    for _ in range(2):
        if sum(held.values()) <= limit:
            return False
        # A process can hide its shares, and then all that is resident counts.
        held = {
            pid: min(most, _memory(pid, *_SHARES) or _memory(pid, *_RESIDENT)) for pid, most in held.items()
        }
    return sum(held.values()) > limit


def _memory(pid: int, file: str, fields: bytes) -> int:
    """By any thread that shows it, since one that has ended shows none."""
    with contextlib.suppress(OSError):
        for thread in reversed(os.listdir(f"/proc/{pid}/task")):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                text = Path(f"/proc/{pid}/task/{thread}/{file}").read_bytes()
                if sizes := re.findall(rb"\n(?:%b):\s+(\d+)" % fields, text):
                    return sum(map(int, sizes)) * 1024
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
