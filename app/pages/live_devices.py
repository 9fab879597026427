"""What the live workers can run, which decides a page's defaults."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy.orm import Session

from kerneljudge.request import Size
from store.queue.workers import live_workers


@dataclass(frozen=True)
class LiveDevices:
    gpus: frozenset[str | None]
    cpu_only: bool

    @classmethod
    def alive(cls, session: Session) -> Self:
        run_workers = [worker for worker in live_workers(session) if worker.role == "run"]
        gpus = frozenset(worker.hardware for worker in run_workers if worker.device == "cuda")
        return cls(gpus, cpu_only=bool(run_workers) and not gpus)

    @property
    def default_size(self) -> Size:
        """A CPU would time out on the full sizes, and a worker that is yet to start may have only that."""
        return "full" if self.gpus else "small"
