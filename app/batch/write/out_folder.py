"""The --out folder, which may be the user's own: only a file that we wrote, unchanged, is ever replaced."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ValidationError

from common.files import replacing

STATE = ".kerneljudge"
_ASIDE = "kerneljudge"


class _Fingerprint(BaseModel):
    """A file is ours if it is these bytes or, while it was still growing, starts with them."""

    length: int
    sha256: str
    growing: bool = False


class Manifest(BaseModel):
    format: int = 1
    results: str | None = None
    """Where the latest results.jsonl is, inside the folder."""
    finished: bool = False
    inputs: list[str] = []
    """The folders that were graded."""
    claims: dict[str, list[_Fingerprint]] = {}


class OutFolder:
    def __init__(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        self.path = path
        self._inputs = {file.resolve() for file in inputs}
        try:
            self.manifest = Manifest.model_validate_json((path / STATE / "manifest.json").read_bytes())
        except (OSError, ValidationError):
            self.manifest = Manifest()

    @property
    def journal(self) -> Path:
        return self.path / STATE / "journal.jsonl"

    def is_ours(self, file: Path) -> bool:
        if file.is_symlink() or not file.is_file():
            return False
        size = file.stat().st_size
        return any(
            (size >= claim.length if claim.growing else size == claim.length)
            and _digest(file, claim.length) == claim.sha256
            for claim in self.manifest.claims.get(self._name(file), [])
        )

    def keep_reference(self, sha256: str, source: str) -> None:
        """Results name it by its hash."""
        with replacing(self.path / STATE / "references" / f"{sha256}.py") as draft:
            draft.write_bytes(source.encode())

    def remove(self, names: Sequence[str]) -> None:
        """Every set of files by these names that we wrote, at any depth."""
        folders = {(self.path / claim).parent for claim in self.manifest.claims if Path(claim).name in names}
        for folder in folders:
            inside = folder.resolve().is_relative_to(self.path.resolve())
            if inside and all(self.is_free(folder / name) for name in names):
                for name in names:
                    (folder / name).unlink(missing_ok=True)

    def place(self, names: Sequence[str], below: str = "") -> Path:
        """A folder for files that belong together: the usual one, or another if any name is taken."""
        for number in count():
            folder = self.path / ("", _ASIDE, f"{_ASIDE}-{number}")[min(number, 2)] / below
            blocked = any(os.path.lexists(each) and not each.is_dir() for each in (folder, folder.parent))
            if not blocked and all(self.is_free(folder / name) for name in names):
                return folder
        raise AssertionError

    def is_free(self, file: Path) -> bool:
        return not os.path.lexists(file) or (self.is_ours(file) and file.resolve() not in self._inputs)

    def write(self, file: Path, chunks: Iterable[bytes], *, growing: bool = False) -> None:
        """Whole or not at all, and claimed first, so that a crash at any point leaves the file ours."""
        with replacing(file) as draft:
            with draft.open("wb") as stream:
                stream.writelines(chunks)
            length = draft.stat().st_size
            claim = _Fingerprint(length=length, sha256=_digest(draft, length), growing=growing)
            self.manifest.claims.setdefault(self._name(file), []).append(claim)
            self.save()
        self.manifest.claims[self._name(file)] = [claim]
        self.save()

    def save(self) -> None:
        with replacing(self.path / STATE / "manifest.json") as draft:
            draft.write_text(self.manifest.model_dump_json(indent=1))

    def _name(self, file: Path) -> str:
        return str(file.relative_to(self.path))


def _digest(file: Path, length: int) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while chunk := stream.read(min(length, 1 << 20)):
            digest.update(chunk)
            length -= len(chunk)
    return digest.hexdigest()
