"""What the client raises. A submission's own failure is never an exception: it is a verdict."""

from collections.abc import Sequence

from kerneljudge.result import Result


class ClientError(Exception):
    """The base of the others; by itself, work that was cancelled or an answer that is not kerneljudge's."""


class Unavailable(ClientError):
    """The server could not be reached, or stayed busy, through every retry."""


class NoWorker(ClientError):
    """The server has no live worker with the device that the job needs."""


class Refused(ClientError):
    """The server rejected the request, and would do so again."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class WaitTimeout(ClientError, TimeoutError):
    """`max_wait` passed. After grade_many, `results` has those that had finished, and None for the rest."""

    results: Sequence[Result | None] = ()
