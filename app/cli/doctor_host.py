"""What `doctor` finds out about the host: its kernel, its GPUs and its SQLite."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from app.cli.service_setup import outdated_sqlite
from common.settings import Settings
from worker.build.toolchain import Toolchain
from worker.execute.device_policy import device_policy, visible_devices
from worker.hardware import cuda_probe
from worker.hardware.cuda_probe import WITH_CONTEXT, CudaView, ask_cuda
from worker.hardware.devices import Device, Survey, is_shareable
from worker.sandbox import Launcher, Limits, SandboxFailed, SandboxUnavailable, landlock, scratch_folder
from worker.sandbox.support import is_wsl, missing_isolation

_OLDEST_DRIVERS = {12: 525, 13: 580}
"""For each major version of CUDA."""


class Finding(NamedTuple):
    state: Literal["ok", "note", "FAIL"]
    subject: str
    text: str


def service_findings(settings: Settings) -> Iterator[Finding]:
    if outdated := outdated_sqlite(settings):
        yield Finding("FAIL", "SQLite", outdated)
    if warning := settings.broker_warning:
        yield Finding("note", "Redis", warning)


def sandbox_finding(settings: Settings) -> Finding:
    if not (missing := missing_isolation()):
        return Finding("ok", "sandbox", f"Landlock (ABI {landlock.abi_version()}) and seccomp")
    if settings.unsafe_no_sandbox:
        return Finding("note", "sandbox", f"Off, by KERNELJUDGE_UNSAFE_NO_SANDBOX: {missing}.")
    return Finding("FAIL", "sandbox", f"Submissions cannot be isolated: {missing}.")


def gpu_findings(survey: Survey) -> Iterator[Finding]:
    for gpu in survey.gpus:
        yield Finding("ok", "GPU", f"{gpu.name}, compute capability {gpu.arch}, driver {gpu.driver}")
    for reason in survey.left_out:
        yield Finding("note" if survey.gpus else "FAIL", "GPU", reason)
    if not survey.gpus and not survey.left_out:
        advice = "If there is one, see that nvidia-smi lists it, and in Docker pass --gpus all."
        if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
            advice = f"CUDA_VISIBLE_DEVICES is {visible!r}."
        on_cpu = "C++ and torch run on the CPU, and CUDA is only compiled."
        yield Finding("note", "GPU", f"None found: {on_cpu} {advice}")


def cuda_findings(settings: Settings, toolchain: Toolchain, gpus: Sequence[Device]) -> Iterator[Finding]:
    """Starts CUDA on each GPU, in the sandbox that a submission gets."""
    if not gpus:
        return
    try:
        with contextlib.closing(Launcher(settings)) as launcher:
            for gpu in gpus:
                obstacle = _obstacle(gpu, _start_cuda(settings, launcher, gpu), toolchain.torch_cuda)
                text = f"{gpu.name} ({gpu.uuid}): {obstacle or 'CUDA starts in the sandbox.'}"
                yield Finding("FAIL" if obstacle else "ok", "driver", text)
    except (SandboxFailed, SandboxUnavailable, OSError) as error:
        yield Finding("FAIL", "driver", str(error))


def _start_cuda(settings: Settings, launcher: Launcher, gpu: Device) -> CudaView:
    with scratch_folder(settings) as folder:
        limits = Limits.of(settings, cuda_probe.SECONDS)
        policy = dataclasses.replace(device_policy(settings, gpu, folder), limits=limits)
        return CudaView.read(launcher.start(policy, argv=[*cuda_probe.COMMAND, WITH_CONTEXT]).wait().output)


def _obstacle(gpu: Device, view: CudaView, torch_cuda: str | None) -> str | None:
    needed = int((torch_cuda or "0").partition(".")[0])
    if view.major and view.major < needed:
        newer = f"{_OLDEST_DRIVERS[needed]} or later" if needed in _OLDEST_DRIVERS else "that is newer"
        return (
            f"Driver {gpu.driver} runs CUDA {view.major}, and this torch needs CUDA {needed}. Use a driver "
            f"{newer}. If the host is not yours, install a torch and a toolkit for CUDA {view.major}; or, on "
            f"a data-centre card, NVIDIA's cuda-compat package for {torch_cuda}, with its folder in "
            "LD_LIBRARY_PATH."
        )
    if not is_shareable(gpu):
        return (
            "Its compute mode is exclusive or prohibited, and grading takes several processes at once. Have "
            f"the host's root run `nvidia-smi -i {gpu.uuid} -c DEFAULT`, or ask for a shared GPU."
        )
    if not view.error:
        return None
    if is_wsl():
        return (
            f"{view.error}. WSL2 reaches a GPU through /dev/dxg, which is closed to sandboxes. Use --device "
            "cpu here, or --server with a Linux host."
        )
    if ask_cuda(os.environ | visible_devices(gpu), WITH_CONTEXT).error:
        return (
            f"CUDA does not start, with or without the sandbox: {view.error}. In a container, "
            "NVIDIA_DRIVER_CAPABILITIES must include compute."
        )
    return (
        f"CUDA starts, but not in the sandbox: {view.error}. Put the folder of libcuda.so.1 in "
        "LD_LIBRARY_PATH, whose folders a sandbox may read."
    )
