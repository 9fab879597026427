"""The devices of this machine, found through NVML so that the caller never initialises CUDA."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

import pynvml

from kerneljudge.request import DeviceKind

DEFAULT_ARCH = "9.0"
"""What CUDA code is compiled for when no GPU says otherwise."""


class NoDevice(RuntimeError):
    """The machine has no device of the kind that was asked for."""


@dataclass(frozen=True)
class Device:
    kind: DeviceKind
    name: str
    arch: str = DEFAULT_ARCH
    uuid: str = "cpu"
    driver: str = ""
    minor: int | None = None
    """The N of /dev/nvidiaN."""


def find_devices(kind: DeviceKind | None = None) -> list[Device]:
    """Every visible GPU, or the CPU. With no kind, the GPUs if there are any."""
    gpus = [] if kind == "cpu" else _gpus()
    if kind == "cuda" and not gpus:
        raise NoDevice("No NVIDIA GPU was found. Use --device cpu, or see `kerneljudge doctor`.")
    return gpus or [Device("cpu", _cpu_name())]


def _gpus() -> list[Device]:
    try:
        pynvml.nvmlInit()
        gpus = [_describe(index) for index in range(pynvml.nvmlDeviceGetCount())]
    except pynvml.NVMLError:
        return []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return gpus
    wanted = [name.strip() for name in visible.split(",") if name.strip()]
    return [
        gpu
        for index, gpu in enumerate(gpus)
        if any(name == str(index) or gpu.uuid.startswith(name) for name in wanted)
    ]


def _describe(index: int) -> Device:
    handle = pynvml.nvmlDeviceGetHandleByIndex(index)
    try:
        minor = pynvml.nvmlDeviceGetMinorNumber(handle)
    except pynvml.NVMLError:
        minor = None
    return Device(
        kind="cuda",
        name=pynvml.nvmlDeviceGetName(handle),
        arch="{}.{}".format(*pynvml.nvmlDeviceGetCudaComputeCapability(handle)),
        uuid=pynvml.nvmlDeviceGetUUID(handle),
        driver=pynvml.nvmlSystemGetDriverVersion(),
        minor=minor,
    )


def _cpu_name() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else f"{platform.machine()} CPU"
