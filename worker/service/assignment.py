"""What a supervisor tells a worker process, and how the process answers."""

from pydantic import BaseModel

from store.tables import Worker
from worker.hardware.devices import Device

EXIT_CANNOT_WORK = 3
"""Starting it again would not help."""


class Assignment(BaseModel):
    device: Device | None = None
    """None for the build worker."""
    standby: bool = False
    """The CPU beside a GPU: it starts only when a job asks for it, and never stands in for the GPU."""

    @property
    def name(self) -> str:
        if self.device is None:
            return "build"
        return "cpu" if self.device.kind == "cpu" else f"gpu{self.device.minor or 0}"

    def worker(self, worker_id: str) -> Worker:
        """As far as it is known before its process has looked at the toolchain."""
        device = self.device
        return Worker(
            id=worker_id,
            role="run" if device else "build",
            device=device and device.kind,
            hardware=device and device.name,
            arch=device and device.arch,
            toolchain={},
            abi="",
            standby=self.standby,
            slots=1,
        )
