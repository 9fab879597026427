"""The devices of this machine, found through NVML so that the caller never initialises CUDA."""

import contextlib
import logging
import os
import platform
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pynvml

from kerneljudge.request import DeviceKind
from worker.hardware.cuda_probe import CudaView, ask_cuda

DEFAULT_ARCH = "9.0"
"""What CUDA code is compiled for when no GPU says otherwise."""
TOOLKITS = Path("/usr/local")
_AFTER_REFUSAL = "If nvidia-smi fails too, restart the container, or else the host."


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


@dataclass
class Survey:
    gpus: list[Device] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Why each of the others cannot be used, and what to do."""


def find_devices(kind: DeviceKind | None = None) -> list[Device]:
    """Every usable GPU, or the CPU. With no kind, the GPUs if there are any."""
    survey = Survey() if kind == "cpu" else survey_gpus()
    for reason in survey.left_out:
        _warn_once(reason)
    if kind == "cuda" and not survey.gpus:
        usable = " usable" * bool(survey.left_out)
        raise NoDevice(f"No{usable} NVIDIA GPU was found. Use --device cpu, or see `kerneljudge doctor`.")
    return survey.gpus or [Device("cpu", _cpu_name())]


def survey_gpus() -> Survey:
    """With CUDA_VISIBLE_DEVICES, CUDA itself says which GPUs that names: it numbers them unlike NVML."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1"):
        return Survey()
    try:
        pynvml.nvmlInit()
        found = dict(map(_inspect, range(pynvml.nvmlDeviceGetCount())))
    except pynvml.NVMLError as error:
        absent = error.value in (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
        return Survey(left_out=[] if absent else [f"NVML does not start: {error}. {_AFTER_REFUSAL}"])
    if found and visible is not None:
        view = _cuda_view(tuple(os.environ.items()))
        if view.error:
            return Survey(left_out=[f"CUDA finds no GPU with CUDA_VISIBLE_DEVICES={visible}: {view.error}."])
        found = {uuid: found.get(uuid, f"NVML does not list {uuid}. {_AFTER_REFUSAL}") for uuid in view.uuids}
    return Survey(
        [each for each in found.values() if isinstance(each, Device)],
        [each for each in found.values() if isinstance(each, str)],
    )


def is_shareable(gpu: Device) -> bool:
    """Whether its compute mode lets a referee and a runner use it together."""
    with contextlib.suppress(pynvml.NVMLError):
        mode = pynvml.nvmlDeviceGetComputeMode(pynvml.nvmlDeviceGetHandleByUUID(gpu.uuid))
        return bool(mode == pynvml.NVML_COMPUTEMODE_DEFAULT)
    return True


def compat_folders() -> list[Path]:
    """Where an image keeps the newer libcuda that it uses on a host with an older driver."""
    return sorted(TOOLKITS.glob("cuda*/compat"))


@cache
def _warn_once(reason: str) -> None:
    logging.getLogger(__name__).warning("%s", reason)


@cache
def _cuda_view(env: tuple[tuple[str, str], ...]) -> CudaView:
    return ask_cuda(dict(env))


def _inspect(index: int) -> tuple[str, Device | str]:
    """A GPU's UUID, with the GPU or the reason to leave it out."""
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        gpu = _describe(handle)
    except pynvml.NVMLError as error:
        return str(index), f"NVML refuses GPU {index}: {error}. {_AFTER_REFUSAL}"
    with contextlib.suppress(pynvml.NVMLError):  # Most cards have no MIG.
        if pynvml.nvmlDeviceGetMigMode(handle)[0] == pynvml.NVML_DEVICE_MIG_ENABLE:
            return gpu.uuid, (
                f"GPU {index}, {gpu.name}, is split by MIG, and a slice's times are not the card's. Rent a "
                f"whole GPU, or have the host's root run `nvidia-smi -i {gpu.uuid} -mig 0`."
            )
    return gpu.uuid, gpu


def _describe(handle: object) -> Device:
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
