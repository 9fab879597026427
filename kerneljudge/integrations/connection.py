"""The server that the environment names, for callers whose signatures have no place for one."""

import atexit
import os
from functools import lru_cache

from kerneljudge.client.clients import DEFAULT_URL, Client
from kerneljudge.request import DeviceKind


def client() -> Client:
    url = os.environ.get("KERNELJUDGE_URL") or DEFAULT_URL
    return _client(url, os.environ.get("KERNELJUDGE_KEY"), os.getpid())


def device() -> DeviceKind:
    name = os.environ.get("KERNELJUDGE_DEVICE") or "cuda"
    if name not in ("cuda", "cpu"):
        raise ValueError(f"KERNELJUDGE_DEVICE is {name!r}, and must be cuda or cpu.")
    return "cpu" if name == "cpu" else "cuda"


@lru_cache(maxsize=1)
def _client(url: str, key: str | None, process: int) -> Client:
    """One for each process, since a forked one must not share its parent's connections."""
    connected = Client(url, key=key)
    atexit.register(connected.close)
    return connected
