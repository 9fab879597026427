"""Runs the app under uvicorn."""

import asyncio
import socket
from types import FrameType

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

KEEP_ALIVE_SECONDS = 75
"""Longer than clients and proxies keep an idle connection, so that none is closed as they reuse it."""


class _Connection(H11Protocol):
    """uvicorn times only the silence after an answer, and leaves one open that stops in its headers."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._close_if_it_stays_silent()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._close_if_it_stays_silent()

    def _close_if_it_stays_silent(self) -> None:
        if self.timeout_keep_alive_task is None and (self.cycle is None or self.cycle.response_complete):
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.transport.close)


def server_config(api: FastAPI) -> uvicorn.Config:
    return uvicorn.Config(
        api,
        http=_Connection,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=5,
    )


def run_server(api: FastAPI, listener: socket.socket) -> None:
    """Serves until SIGINT or SIGTERM, which uvicorn raises again once it has stopped."""

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            api.state.service.watcher.close()
            super().handle_exit(sig, frame)

    Server(server_config(api)).run([listener])
