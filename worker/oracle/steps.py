"""Tells the worker what calibration is doing, so that a crash or an endless loop has a cause."""

from collections.abc import Callable, Collection
from typing import TypeVar

import torch

from worker.ipc.channel import Channel
from worker.ipc.oracle_messages import Extra, OracleAnswer

T = TypeVar("T")


class Steps:
    def __init__(self, channel: Channel, without: Collection[Extra]) -> None:
        self._channel = channel
        self._without = without

    def begin(self, doing: str, extra: Extra | None = None) -> None:
        self._channel.send(OracleAnswer(step=doing, extra=extra).model_dump_json().encode())

    def attempt(self, doing: str, extra: Extra, action: Callable[[], T]) -> T | None:
        """None if the reference cannot do it."""
        if extra in self._without:
            return None
        self.begin(doing, extra)
        try:
            return action()
        except Exception as error:
            print(f"Gave up {doing}: {type(error).__name__}: {error}")
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()  # If that broke CUDA, this raises and the worker starts again.
        return None
