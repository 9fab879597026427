"""What can be done to a deployment, and how often."""

import contextlib
import random
import signal
import threading
import time
from typing import Literal, NamedTuple

import psutil

from benchmarks.campaign.deployment import LEASE_SECONDS, Deployment


class Fault(NamedTuple):
    action: Literal["kill", "terminate", "interrupt", "pause", "freeze", "restart", "empty"]
    """`freeze` pauses a process with all below it, as when a virtual machine is moved."""
    target: str

    @property
    def ends_grading(self) -> bool:
        return self.action in _SIGNALS and self.target != "api"

    def __str__(self) -> str:
        return f"{self.action} {self.target}"


_SIGNALS = {"kill": signal.SIGKILL, "terminate": signal.SIGTERM, "interrupt": signal.SIGINT}
_PAUSED = ("serve", "api", "supervisor", "worker", "referee", "fork server", "warden", "sandbox", "redis")
WEIGHTS = {
    **{Fault("pause", target): 4 for target in _PAUSED},
    **{Fault("freeze", target): 4 for target in ("serve", "supervisor", "postgres")},
    **{Fault(action, target): 1 for action in _SIGNALS for target in ("serve", "api", "supervisor")},
    Fault("kill", "worker"): 6,
    Fault("terminate", "worker"): 2,
    Fault("kill", "referee"): 6,
    Fault("kill", "fork server"): 4,
    Fault("kill", "warden"): 12,
    Fault("kill", "sandbox"): 20,
    Fault("restart", "redis"): 3,
    Fault("empty", "redis"): 2,
    Fault("restart", "postgres"): 3,
}
_LONG_PAUSE_SHARE = 0.04


class Injector:
    def __init__(self, deployment: Deployment, seed: int) -> None:
        self._deployment = deployment
        self._random = random.Random(seed)
        self._pauses: dict[threading.Timer, list[psutil.Process]] = {}

    def inject(self, *, may_end_grading: bool) -> tuple[Fault, int] | None:
        """Returns the fault and its process's id, or None if that had just ended. Pauses overlap."""
        self._pauses = {timer: paused for timer, paused in self._pauses.items() if timer.is_alive()}
        paused = {process for group in self._pauses.values() for process in group}
        targets = {
            kind: [process for process in processes if process not in paused]
            for kind, processes in self._deployment.processes().items()
        }
        possible = [f for f in WEIGHTS if targets.get(f.target) and (may_end_grading or not f.ends_grading)]
        if not possible:
            return None
        [fault] = self._random.choices(possible, [WEIGHTS[each] for each in possible])
        process = self._random.choice(targets[fault.target])
        try:
            self._apply(fault, process, paused)
        except psutil.NoSuchProcess:
            return None
        return fault, process.pid

    def wait_for_pauses(self) -> None:
        for timer in self._pauses:
            timer.join()

    def _apply(self, fault: Fault, process: psutil.Process, paused: set[psutil.Process]) -> None:
        seconds = self._random.uniform(0.05, 1)
        if fault.action in _SIGNALS:
            process.send_signal(_SIGNALS[fault.action])
        elif fault.action == "restart":
            server = self._deployment.servers[fault.target]
            server.stop()
            time.sleep(seconds)
            server.start()
        elif fault.action == "empty":
            with self._deployment.servers["redis"].client() as client:
                client.flushall()
        else:
            # A sandbox that alone stands still past its time limit cannot be told from a slow script.
            if fault.target != "sandbox" and self._random.random() < _LONG_PAUSE_SHARE:
                seconds += LEASE_SECONDS + 1
            below = process.children(recursive=True) if fault.action == "freeze" else []
            group = [process, *(each for each in below if each not in paused)]
            process.suspend()
            _signal(group, signal.SIGSTOP)
            timer = threading.Timer(seconds, _signal, [group, signal.SIGCONT])
            self._pauses[timer] = group
            timer.start()


def _signal(processes: list[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)
