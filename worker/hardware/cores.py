"""Which CPU cores time each GPU, and which are left for compilers.

A referee and its runner both spin while the clock runs. When compilers fill the machine, Linux puts the two
on one core, and every window then ends on a scheduler tick, up to three times late.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from worker.hardware.devices import Device

Core = tuple[int, ...]
"""The logical CPUs of one physical core."""

_FEWEST_WHOLE_CORES = 4


@dataclass(frozen=True)
class TimingCores:
    referee: Core
    runner: Core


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


def building_cpus(devices: Sequence[Device], cores: Sequence[Core]) -> list[int]:
    """All that time no GPU, unless that is less than half of the machine."""
    timing = [timing_cores(device, cores) for device in devices if device.kind == "cuda"]
    free = [core for core in cores if all(core not in (each.referee, each.runner) for each in timing)]
    return [cpu for core in (free if 2 * len(free) >= len(cores) else cores) for cpu in core]
