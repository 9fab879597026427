"""Runs the app under uvicorn."""

import socket
from types import FrameType

import uvicorn
from fastapi import FastAPI

KEEP_ALIVE_SECONDS = 75
"""Longer than clients and proxies keep an idle connection, so that none is closed as they reuse it."""


def run_server(api: FastAPI, listener: socket.socket) -> None:
    """Serves until SIGINT or SIGTERM, which uvicorn raises again once it has stopped."""

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            api.state.service.watcher.close()
            super().handle_exit(sig, frame)

    config = uvicorn.Config(
        api,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=5,
    )
    Server(config).run([listener])
