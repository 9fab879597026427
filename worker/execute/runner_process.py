"""The worker's handle on a runner. It is started before it is needed, and gets its submission later."""

import contextlib
import json
from dataclasses import replace

from common.settings import Settings
from worker.execute.c_libraries import copy_native_library, copy_uniform_library
from worker.execute.device_policy import device_policy
from worker.extension import MAX_SPEC_BYTES, ExtensionSpec
from worker.hardware.devices import Device
from worker.ipc import runner_files
from worker.ipc.channel import Channel, packet_pair
from worker.ipc.runner_messages import RunnerFacts
from worker.sandbox import Launcher, SandboxFailed, read_untrusted, scratch_folder


class RunnerProcess:
    def __init__(self, settings: Settings, device: Device, launcher: Launcher, *, library_free: bool) -> None:
        with contextlib.ExitStack() as resources:
            self.folder = resources.enter_context(scratch_folder(settings))
            if device.kind == "cuda":
                copy_native_library(settings, self.folder)
            copy_uniform_library(settings, self.folder)
            policy = replace(device_policy(settings, device, self.folder), library_free=library_free)
            self.limits = policy.limits
            self.line, runners_end = packet_pair()
            resources.enter_context(self.line)
            with runners_end:
                self.sandbox = launcher.start(
                    policy, entry="worker.runner.main:run", fds=[runners_end.fileno()]
                )
            self._resources = resources.pop_all()
        self.facts: RunnerFacts | None = None

    def started(self, seconds: float) -> bool:
        with contextlib.suppress(OSError, ValueError):
            self.facts = self.facts or RunnerFacts.model_validate_json(Channel(self.line).receive(seconds))
        return self.facts is not None

    def wanted_build(self) -> ExtensionSpec | None:
        try:
            written = read_untrusted(self.folder / runner_files.WANTED_BUILD, 2 * MAX_SPEC_BYTES)
            return ExtensionSpec.from_json(json.loads(written))
        except (OSError, ValueError, RecursionError):
            return None

    def close(self) -> None:
        with self._resources, contextlib.suppress(SandboxFailed):
            self.sandbox.kill()
