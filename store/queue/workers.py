"""Which workers are alive, and which jobs each can take."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from kerneljudge.request import DeviceKind
from kerneljudge.wire import gpu_words
from store.database import clock
from store.tables import Job, Worker

FORGET_SECONDS = 600
ANY = "any"
NAMED_GPU = "gpu:"


@dataclass(frozen=True)
class Target:
    """A kind of run worker. Code that was built for one of them runs on all."""

    device: DeviceKind
    hardware: str
    arch: str
    abi: str
    standby: bool = False

    @classmethod
    def of(cls, worker: Worker) -> "Target":
        assert worker.device and worker.hardware and worker.arch
        return cls(worker.device, worker.hardware, worker.arch, worker.abi, bool(worker.standby))

    @property
    def key(self) -> str:
        return f"{self.queue} {self.arch} {self.abi}"

    @property
    def queue(self) -> str:
        return f"run.{gpu_words(self.hardware)}"

    @property
    def offers(self) -> set[str]:
        """Every value of Job.wants that it satisfies."""
        if self.standby:
            return {self.device}
        words = gpu_words(self.hardware).split("-") if self.device == "cuda" else []
        spans = combinations(range(len(words) + 1), 2)
        return {ANY, self.device, *(NAMED_GPU + "-".join(words[start:end]) for start, end in spans)}


def wants_of(device: DeviceKind | None, gpu: str | None, *, default: str) -> str:
    return NAMED_GPU + gpu_words(gpu) if gpu else device or default


def default_wants(session: Session) -> str:
    """A GPU worker that just crashed still counts, or its work would end on a CPU as merely `compiled`."""
    return "cuda" if session.scalar(select(Worker.id).where(Worker.device == "cuda").limit(1)) else ANY


def live_workers(session: Session) -> list[Worker]:
    """Those that take jobs."""
    return [worker for worker in registered_workers(session) if not worker.trouble]


def registered_workers(session: Session) -> list[Worker]:
    """Also those that are out of service."""
    alive = select(Worker).where(Worker.alive_until > clock(session))
    return list(session.scalars(alive.order_by(Worker.role, Worker.started_at)))


def targets_among(workers: list[Worker]) -> Counter[Target]:
    return Counter(Target.of(worker) for worker in workers if worker.role == "run" and not worker.trouble)


def offers_among(workers: list[Worker]) -> set[str]:
    return {offer for target in targets_among(workers) for offer in target.offers}


def missing_worker(workers: list[Worker], wants: str, stage: str) -> str | None:
    """Says which of the registered workers a waiting job lacks, if any."""
    able = [one for one in workers if one.role == "run" and wants in Target.of(one).offers]
    live = targets_among(workers)
    if not able:
        kinds = {ANY: "for the default device", "cuda": "with a GPU", "cpu": "with the CPU device"}
        kind = kinds.get(wants, f"with a GPU named {wants.removeprefix(NAMED_GPU).upper()}")
        others = ", ".join(sorted({target.hardware for target in live}))
        return f"No worker {kind} is alive." + (f" The live ones have: {others}." if others else "")
    if not (targets := [target for target in live if wants in target.offers]):
        return out_of_service(able)
    if stage == "run":
        return None
    builders = [one for one in workers if one.role == "build"]
    fitting = [one for one in builders if any(one.abi == target.abi for target in targets)]
    if any(not one.trouble for one in fitting):
        return None
    if not builders:
        return "No build worker is alive."
    return (
        out_of_service(fitting or builders)
        or f"No live build worker has the toolchain of {targets[0].hardware}'s worker: {targets[0].abi}."
    )


def out_of_service(workers: Iterable[Worker]) -> str:
    """Says what keeps each from working. Empty if nothing does."""
    named = (
        (f"{one.hardware}'s worker" if one.hardware else "A build worker", one.trouble) for one in workers
    )
    return " ".join(sorted({f"{name} is out of service. {trouble}" for name, trouble in named if trouble}))


def heartbeat(session: Session, worker: Worker, leases: list[str], seconds: float) -> None:
    """Registers the worker, or says that it is still there, and renews its leases."""
    now = clock(session)
    session.merge(worker).alive_until = now + seconds
    session.execute(
        update(Job)
        .where(Job.lease_until.is_not(None), Job.lease.in_(leases))
        .values(lease_until=now + seconds)
    )
    session.execute(delete(Worker).where(Worker.alive_until < now - FORGET_SECONDS))


def declare_dead(session: Session, worker_id: str) -> None:
    """Ends a worker's leases now, for one who saw it die."""
    now = clock(session)
    session.execute(update(Worker).where(Worker.id == worker_id).values(alive_until=now))
    session.execute(update(Job).where(Job.worker_id == worker_id).values(lease_until=now))


def retire(session: Session, worker_id: str) -> None:
    session.execute(delete(Worker).where(Worker.id == worker_id))
