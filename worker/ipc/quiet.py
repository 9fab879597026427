"""How a referee asks the builds on its machine to pause: by a lock on a file, which ends with its holder.

Busy compilers slow every core that shares their caches or is their hyperthread. That adds up to 0.2 ms to a
window, which matters only in short ones.
"""

import contextlib
import fcntl
import os
from pathlib import Path

QUIET_FILE = "quiet.lock"
_NO_FILE = -1


class Quiet:
    def __init__(self, path: str | Path) -> None:
        """Without the file, as on a full disk, nothing pauses."""
        self._descriptor = _NO_FILE
        with contextlib.suppress(OSError):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    def ask(self, wanted: bool) -> None:
        with contextlib.suppress(OSError, ValueError):
            # A byte for each process, so that several can ask at once.
            operation = fcntl.LOCK_EX | fcntl.LOCK_NB if wanted else fcntl.LOCK_UN
            fcntl.lockf(self._descriptor, operation, 1, os.getpid())

    def is_asked(self) -> bool:
        """By another process."""
        try:
            os.lockf(self._descriptor, os.F_TEST, 0)
        except OSError as error:
            return isinstance(error, PermissionError | BlockingIOError)
        return False
