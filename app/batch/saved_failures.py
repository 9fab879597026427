"""Where --save-failure leaves each wrong script's failing call."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from app.errors import UsageError, describe


def saved_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.pt"))


@dataclass(frozen=True)
class SavedFailures:
    root: Path

    @classmethod
    def in_folder(cls, root: Path, server: str | None) -> Self:
        if server:
            raise UsageError("A failing call can be saved only on this machine, not with --server.")
        try:
            root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root).close()
        except OSError as error:
            raise UsageError(f"Cannot save failures in {root}: {describe(error)}.") from None
        return cls(root)

    def folder(self, key: str) -> Path:
        """Identical scripts share a result, and so a folder."""
        return self.root / key[:12]

    def find(self, key: str) -> Path | None:
        return self.folder(key) if saved_files(self.folder(key)) else None
