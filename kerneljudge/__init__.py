"""kerneljudge's public Python interface: the names below, and nothing else in this package."""

from typing import TYPE_CHECKING

from kerneljudge.errors import ClientError, NoWorker, Refused, Unavailable, WaitTimeout
from kerneljudge.request import GradeRequest
from kerneljudge.result import Result, Verdict

if TYPE_CHECKING:
    from kerneljudge.client import AsyncClient, Client

__all__ = [
    "AsyncClient",
    "Client",
    "ClientError",
    "GradeRequest",
    "NoWorker",
    "Refused",
    "Result",
    "Unavailable",
    "Verdict",
    "WaitTimeout",
]


def __getattr__(name: str) -> object:
    """Every process imports this package, and few of them need an HTTP client."""
    if name in ("AsyncClient", "Client"):
        from kerneljudge import client

        return getattr(client, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
