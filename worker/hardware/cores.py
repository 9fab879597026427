"""Which CPU cores time each GPU, and which are left for compilers.

A referee and its runner both spin while the clock runs. When compilers fill the machine, Linux puts the two
on one core, and every window then ends on a scheduler tick, up to three times late.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from worker.hardware.devices import Device

Core = tuple[int, ...]
"""The logical CPUs of one physical core."""

_FEWEST_WHOLE_CORES = 4
_RESERVED = "timing-cpus"


@dataclass(frozen=True)
class TimingCores:
    referee: Core
    runner: Core

    @property
    def cpus(self) -> tuple[int, ...]:
        return self.referee + self.runner


def usable_cores() -> list[Core]:
    allowed = sorted(os.sched_getaffinity(0))
    whole: dict[str, Core] = {}
    for cpu in allowed:
        try:
            siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
        except OSError:
            siblings = str(cpu)
        whole[siblings] = (*whole.get(siblings, ()), cpu)
    return list(whole.values()) if len(whole) >= _FEWEST_WHOLE_CORES else [(cpu,) for cpu in allowed]


def timing_cores(gpu: Device, cores: Sequence[Core]) -> TimingCores:
    """By the GPU's number on the host, so that workers which cannot see each other still differ."""
    last = -1 - 2 * (gpu.minor or 0)
    return TimingCores(cores[last % len(cores)], cores[(last - 1) % len(cores)])


@contextlib.contextmanager
def reserving(cache: Path, gpu: Device) -> Iterator[None]:
    """Tells the builders that share this cache which CPUs time the GPU: a container may show them no GPU."""
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):  # As on a full disk.
            (cache / _RESERVED).mkdir(parents=True, exist_ok=True)
            for cpu in timing_cores(gpu, usable_cores()).cpus:
                fcntl.flock(held.enter_context((cache / _RESERVED / str(cpu)).open("a")), fcntl.LOCK_SH)
        yield


def reserved_cpus(cache: Path) -> set[int]:
    """By workers that are alive, since a lock ends with its holder."""
    reserved = set()
    for file in (cache / _RESERVED).glob("[0-9]*"):
        with contextlib.suppress(OSError, ValueError), file.open("r+") as opened:
            try:
                fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                reserved.add(int(file.name))
    return reserved


def building_cpus(
    devices: Sequence[Device], cores: Sequence[Core], reserved: Iterable[int] = ()
) -> list[int]:
    """All that time no GPU, unless that is less than half of the machine."""
    timing = set(reserved).union(*(timing_cores(gpu, cores).cpus for gpu in devices if gpu.kind == "cuda"))
    free = [core for core in cores if timing.isdisjoint(core)]
    return [cpu for core in (free if 2 * len(free) >= len(cores) else cores) for cpu in core]
