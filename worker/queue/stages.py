"""The pipeline's two stages, as a queue worker runs them."""

import platform

from kerneljudge.result import RULES_VERSION, Result
from kerneljudge.settings import Settings
from kerneljudge.store.jobs import Claim
from kerneljudge.store.tables import Worker
from worker.build.builder import Builder, default_jobs
from worker.build.bundle import Bundle
from worker.build.toolchain import find_toolchain
from worker.devices import Device
from worker.pipeline import build_stage, run_stage
from worker.queue.slots import OutOfService
from worker.run.station import DeviceUnhealthy, Station
from worker.sandbox import warm_launcher


def describe_worker(settings: Settings, worker_id: str, device: Device | None) -> Worker:
    """With no device, a build worker."""
    toolchain = find_toolchain(settings)
    python = ".".join(platform.python_version_tuple()[:2])
    return Worker(
        id=worker_id,
        role="run" if device else "build",
        device=device and device.kind,
        hardware=device and device.name,
        arch=device and device.arch,
        toolchain=toolchain.versions,
        abi=f"torch {toolchain.torch_version}, Python {python}, {platform.machine()}, rules {RULES_VERSION}",
        slots=1 if device else settings.build_jobs or default_jobs(settings),
    )


def _storable(outcome: Result | Bundle) -> Result | bytes:
    return outcome if isinstance(outcome, Result) else outcome.to_bytes()


class BuildStage:
    """All of a machine's builds share one process, and so one warm torch."""

    def __init__(self, settings: Settings) -> None:
        self._launcher = warm_launcher(settings)
        self._builder = Builder(settings, self._launcher)

    def handle(self, claim: Claim) -> Result | bytes:
        resume = Bundle.from_bytes(claim.bundle) if claim.bundle else None
        return _storable(
            build_stage(self._builder, claim.request, claim.target.arch, claim.target.device, resume)
        )

    def close(self) -> None:
        self._builder.close()
        self._launcher.close()


class RunStage:
    """With `lazy`, the referee and its memory come only with the first job."""

    def __init__(self, settings: Settings, device: Device, *, lazy: bool) -> None:
        self._settings = settings
        self._device = device
        self._station = None if lazy else Station(settings, device)

    def handle(self, claim: Claim) -> Result | bytes:
        assert claim.bundle is not None
        try:
            self._station = self._station or Station(self._settings, self._device)
            return _storable(run_stage(self._station, claim.request, Bundle.from_bytes(claim.bundle)))
        except DeviceUnhealthy as error:
            raise OutOfService(str(error)) from error

    def close(self) -> None:
        if self._station:
            self._station.close()
