"""The HTTP client. Each operation is written once, in flows.py, and run by a blocking or an async driver."""

from kerneljudge.client.clients import AsyncClient, Client

__all__ = ["AsyncClient", "Client"]
