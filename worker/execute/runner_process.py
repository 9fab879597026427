"""The worker's handle on a runner. It is started before it is needed, and gets its submission later."""

import contextlib
import json
import shutil
import subprocess
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from kerneljudge.files import replacing
from kerneljudge.settings import Settings
from worker.build.toolchain import GET_CXX, find_toolchain
from worker.execute.device_policy import device_policy
from worker.extension import MAX_SPEC_BYTES, ExtensionSpec
from worker.hardware.devices import Device
from worker.ipc import runner_files
from worker.ipc.channel import Channel, packet_pair
from worker.ipc.runner_messages import RunnerFacts
from worker.sandbox import Launcher, SandboxFailed, read_untrusted, scratch_folder

_NATIVE_SOURCE = Path(__file__).parents[1] / "runner" / "native.c"
_START_SECONDS = 300.0


class RunnerProcess:
    def __init__(self, settings: Settings, device: Device, launcher: Launcher, *, library_free: bool) -> None:
        with contextlib.ExitStack() as resources:
            self.folder = resources.enter_context(scratch_folder(settings))
            if device.kind == "cuda":
                shutil.copy(_native_library(settings), self.folder / runner_files.NATIVE_LIBRARY)
            policy = replace(device_policy(settings, device, self.folder), library_free=library_free)
            self.limits = policy.limits
            self.line, runners_end = packet_pair()
            resources.enter_context(self.line)
            with runners_end:
                self.sandbox = launcher.start(
                    policy, entry="worker.runner.main:run", fds=[runners_end.fileno()]
                )
            self._resources = resources.pop_all()

    @cached_property
    def facts(self) -> RunnerFacts | None:
        """Waits until it has started. None if it did not."""
        try:
            return RunnerFacts.model_validate_json(Channel(self.line).receive(_START_SECONDS))
        except (OSError, ValueError):
            return None

    def wanted_build(self) -> ExtensionSpec | None:
        try:
            written = read_untrusted(self.folder / runner_files.WANTED_BUILD, 2 * MAX_SPEC_BYTES)
            return ExtensionSpec.from_json(json.loads(written))
        except (OSError, ValueError, RecursionError):
            return None

    def close(self) -> None:
        with self._resources, contextlib.suppress(SandboxFailed):
            self.sandbox.kill()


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
