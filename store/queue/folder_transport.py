"""The embedded broker: a kombu transport that keeps each queue in a folder.

kombu's own filesystem transport lets a reader see half a message, which stops a Celery worker, and leaves
messages in the system's temporary folder.
"""

import secrets
import time
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils import json

from common.files import replacing


class FolderChannel(virtual.Channel):
    do_restore = False

    def _folder(self, queue: str) -> Path:
        return Path(self.connection.client.transport_options["folder"], queue)

    def _messages(self, queue: str) -> list[Path]:
        try:
            return sorted(path for path in self._folder(queue).iterdir() if path.suffix == ".json")
        except FileNotFoundError:
            return []

    def _put(self, queue: str, message: dict[str, Any], **_: object) -> None:
        with replacing(self._folder(queue) / f"{time.time_ns()}-{secrets.token_hex(4)}.json") as draft:
            draft.write_text(json.dumps(message))

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        for path in self._messages(queue):
            try:
                text = path.read_text(errors="replace")
                path.unlink()
                return json.loads(text)
            except (FileNotFoundError, ValueError):
                continue  # Another worker took it, or a power cut emptied it.
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))

    def _purge(self, queue: str) -> int:
        messages = self._messages(queue)
        for path in messages:
            path.unlink(missing_ok=True)
        return len(messages)


class Transport(virtual.Transport):
    Channel = FolderChannel
    driver_type = driver_name = "folder"
    polling_interval = 0.01
