"""The service's log: one line an event on stderr, as text for a person or as JSON for a collector."""

import json
import logging
import sys
from datetime import UTC, datetime

from common.settings import Settings

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message", "data"}


class _Formatter(logging.Formatter):
    def __init__(self, process: str, as_json: bool) -> None:
        super().__init__()
        self._process = process
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        time = datetime.fromtimestamp(record.created, UTC)
        traceback = self.formatException(record.exc_info) if record.exc_info else None
        if self._as_json:
            event = {
                "time": time.isoformat(timespec="milliseconds"),
                "level": record.levelname.lower(),
                "process": self._process,
                "message": record.getMessage(),
            }
            return json.dumps(event | fields | ({"traceback": traceback} if traceback else {}), default=str)
        level = "" if record.levelno <= logging.INFO else f"{record.levelname}: "
        details = "".join(f" {name}={value}" for name, value in fields.items())
        line = f"{time.astimezone():%H:%M:%S} {self._process}: {level}{record.getMessage()}{details}"
        return f"{line}\n{traceback}" if traceback else line


def configure_logs(settings: Settings, process: str) -> None:
    """What a call passes as `extra` becomes fields of its line."""
    as_json = settings.log_format == "json" if settings.log_format else not sys.stderr.isatty()
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(process, as_json))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # A log on a full disk must not take the service with it.
    for package in ("kerneljudge", "common", "store", "worker", "app"):
        logging.getLogger(package).setLevel(logging.INFO)
