"""The worker's handle on a runner. It is started before it is needed, and gets its submission later."""

import contextlib
import json
import math
import shutil
import subprocess
import sysconfig
from hashlib import sha256
from pathlib import Path

from kerneljudge.files import replacing
from kerneljudge.settings import Settings
from worker.build.toolchain import GET_CXX, find_toolchain
from worker.execute.referee_process import visible_devices
from worker.extension import MAX_SPEC_BYTES, ExtensionSpec
from worker.hardware.cores import timing_cores, usable_cores
from worker.hardware.devices import Device
from worker.ipc import runner_files
from worker.ipc.channel import packet_pair
from worker.sandbox import Launcher, Limits, Policy, SandboxFailed, read_untrusted, scratch_folder

_NATIVE_SOURCE = Path(__file__).parents[1] / "runner" / "native.c"
_READ_BY_CUDA = (
    *("/proc/driver/nvidia", "/proc/devices", "/proc/modules", "/proc/sys/vm", "/proc/sys/kernel"),
    *("/sys/bus/pci", "/sys/devices", "/sys/module", "/usr/local/nvidia", sysconfig.get_path("include")),
)


class RunnerProcess:
    def __init__(self, settings: Settings, device: Device, launcher: Launcher) -> None:
        toolchain = find_toolchain(settings)
        on_gpu = device.kind == "cuda"
        # The referee keeps the time, step by step.
        self.limits = Limits.of(settings, math.inf)
        with contextlib.ExitStack() as resources:
            self.folder = resources.enter_context(scratch_folder(settings))
            if on_gpu:
                shutil.copy(_native_library(settings), self.folder / runner_files.NATIVE_LIBRARY)
            env = toolchain.env | visible_devices(device) | {"TORCHINDUCTOR_COMPILE_THREADS": "1"}
            # Where the driver is found through this variable, Triton needs the machine's own value.
            env.pop("LD_LIBRARY_PATH", None)
            if on_gpu:
                env["KERNELJUDGE_TIMING_CPUS"] = json.dumps(timing_cores(device, usable_cores()).runner)
            policy = Policy(
                self.folder,
                self.limits,
                readable=[*toolchain.readable, *(_READ_BY_CUDA if on_gpu else ())],
                devices=_device_files(device) if on_gpu else (),
                env=env,
            )
            self.line, runners_end = packet_pair()
            resources.enter_context(self.line)
            with runners_end:
                self.sandbox = launcher.start(
                    policy, entry="worker.runner.main:run", fds=[runners_end.fileno()]
                )
            self._resources = resources.pop_all()

    def wanted_build(self) -> ExtensionSpec | None:
        try:
            written = read_untrusted(self.folder / runner_files.WANTED_BUILD, 2 * MAX_SPEC_BYTES)
            return ExtensionSpec.from_json(json.loads(written))
        except (OSError, ValueError, RecursionError):
            return None

    def close(self) -> None:
        with self._resources, contextlib.suppress(SandboxFailed):
            self.sandbox.kill()


def _device_files(device: Device) -> list[Path]:
    own = Path(f"/dev/nvidia{device.minor}")
    cards = [own] if own.exists() else list(Path("/dev").glob("nvidia[0-9]*"))
    return [*cards, Path("/dev/nvidiactl"), Path("/dev/nvidia-uvm")]


def _native_library(settings: Settings) -> Path:
    library = settings.cache / "runner" / f"{sha256(_NATIVE_SOURCE.read_bytes()).hexdigest()[:16]}.so"
    if not library.exists():
        compiler = find_toolchain(settings).cxx
        if compiler is None:
            raise SandboxFailed(f"No C++ compiler was found. {GET_CXX}")
        flags = ["-O2", "-shared", "-fPIC", "-pthread", "-ldl"]
        with replacing(library) as draft:
            subprocess.run([compiler, "-x", "c", _NATIVE_SOURCE, *flags, "-o", draft], check=True)
    return library
