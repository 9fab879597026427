"""Lets the worker start its next processes while a script loads and takes its trials."""

from worker.ipc.channel import Channel
from worker.referee.protocol import UNTIMED


class UntimedPhase:
    def __init__(self, worker: Channel) -> None:
        self._worker = worker
        self._begun = False

    def begin(self) -> None:
        self._worker.send(UNTIMED)
        self._begun = True

    def end(self) -> None:
        """Returns once those processes have started."""
        if self._begun:
            self._begun = False
            self._worker.receive()
