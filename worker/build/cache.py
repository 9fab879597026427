"""The build cache: one file for each key, written only by the trusted side."""

import contextlib
import hashlib
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from common.files import locked, replacing

_LAYOUT = "builds-v1"
_KEPT_AFTER_SWEEP = 0.9
_SWEEP_EVERY = 0.02


def cache_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


class BuildCache:
    """Files appear by rename and locks die with their holder, so a killed build leaves nothing in the way."""

    def __init__(self, root: Path, max_bytes: int) -> None:
        self._folder = root / _LAYOUT
        self.max_bytes = max_bytes
        self._unswept_bytes = max_bytes

    def get_or_make(self, key: str, make: Callable[[], bytes]) -> tuple[bytes, bool]:
        """The entry, and whether it was found. Of callers with one key, in any process, only one makes it.

        Nothing is stored if `make` raises.
        """
        if (found := self._read(key)) is not None:
            return found, True
        with self.lock(key):
            if (found := self._read(key)) is not None:
                return found, True
            made = make()
            self.store(key, _checksum(made) + made)
            return made, False

    def path(self, key: str) -> Path | None:
        """The file that `store` wrote, now marked as recently used."""
        try:
            os.utime(self._folder / key)
        except OSError:
            return None
        return self._folder / key

    def store(self, key: str, data: bytes) -> None:
        """The caller holds the key's lock. On a full disk the entry is simply not kept."""
        with contextlib.suppress(OSError), replacing(self._folder / key) as draft:
            draft.write_bytes(data)
        self._unswept_bytes += len(data)
        if self._unswept_bytes > _SWEEP_EVERY * self.max_bytes:
            self._unswept_bytes = 0
            self._sweep()

    @contextlib.contextmanager
    def lock(self, key: str, *, wait: bool = True) -> Iterator[None]:
        """Raises BlockingIOError if it is held and `wait` is false."""
        path = self._folder / f"{key}.lock"
        with locked(path, wait=wait):
            try:
                yield
            finally:
                path.unlink(missing_ok=True)

    def _read(self, key: str) -> bytes | None:
        try:
            stored = path.read_bytes() if (path := self.path(key)) else b""
        except OSError:
            return None
        return stored[4:] if len(stored) > 4 and stored[:4] == _checksum(stored[4:]) else None

    def _sweep(self) -> None:
        files = []
        for entry in os.scandir(self._folder):
            with contextlib.suppress(FileNotFoundError):
                if not entry.name.endswith(".lock"):
                    files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        total = sum(size for _, size, _ in files)
        for _, size, path in sorted(files):
            if total <= _KEPT_AFTER_SWEEP * self.max_bytes:
                return
            Path(path).unlink(missing_ok=True)
            total -= size


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)
