"""Finds the problem, the sample and the code in a row, under the names that people give them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from app.batch.read.names import Identifiers
from app.errors import UsageError

USUAL_NAMES: Mapping[str, tuple[str, ...]] = {
    "level": ("level", "level_id"),
    "problem": ("problem_id", "problem", "problem_number", "task_id"),
    "sample": ("sample_id", "sample", "sample_index", "sample_idx"),
    "code": ("code", "kernel", "script", "solution", "response", "completion", "generation", "output"),
    "path": ("path", "code_path", "kernel_path", "file", "file_path", "filename"),
}
_NUMBER = re.compile(r"(?:[a-z]+[-_ ]?)?'?(\d{1,9})(?:[.,]0+|_[a-z0-9]+_.*)?", re.IGNORECASE)
_SCIENTIFIC = re.compile(r"\d(?:\.\d+)?[eE]\+?0?[0-8]")


class BadRow(ValueError):
    """One row cannot be read."""


@dataclass(frozen=True)
class Row:
    ids: Identifiers
    code: str | None
    path: str | None
    """Where the code is, if the row does not hold it."""


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """A field's name without its case, spaces and punctuation: Problem ID is problem_id."""
    return re.sub(r"[\W_]+", "", name.lower())


class Fields:
    def __init__(self, chosen: Iterable[str] = ()) -> None:
        """`chosen` are the user's own names, each as ROLE=NAME."""
        self._names = dict(USUAL_NAMES)
        self._chosen: set[str] = set()
        for choice in chosen:
            role, _, name = choice.partition("=")
            role = next((r for r, usual in USUAL_NAMES.items() if role.strip().lower() in usual[:2]), "")
            if not role or not name.strip():
                roles = ", ".join(USUAL_NAMES)
                raise UsageError(f"--field {choice}: write ROLE=NAME, where ROLE is one of {roles}.")
            self._names[role] = (name.strip(),)
            self._chosen.add(role)
        for role, other in (("code", "path"), ("path", "code")):
            if role in self._chosen and other not in self._chosen:
                self._names[other] = ()

    def roles(self, names: Iterable[str]) -> set[str]:
        present = set(map(plain, names))
        return {
            role
            for role, known in self._names.items()
            if any(plain(name) in present or plain(name.partition(".")[0]) in present for name in known)
        }

    def holds_code(self, names: Iterable[str]) -> bool:
        return bool(self.roles(names) & {"code", "path"})

    def no_code(self, names: Iterable[str]) -> str:
        wanted = ", ".join(self._names["code"] + self._names["path"][:1])
        found = ", ".join(name[:30] for name in list(names)[:12]) or "no fields"
        return f"found {found}, and none of {wanted}; name the field with --field code=NAME"

    def read(self, row: object) -> Row:
        if not isinstance(row, dict):
            raise BadRow(f"expected an object with fields, found {_shown(row)}")
        found = {role: _values(row, names) for role, names in self._names.items()}
        for role in self._chosen:
            if not found[role]:
                raise BadRow(f"there is no field {self._names[role][0]}")
        ids = Identifiers(*(_number(role, found[role]) for role in ("level", "problem", "sample")))
        texts = [text for value in found["code"] if (text := _text(value)) is not None]
        paths = [value.strip() for value in found["path"] if isinstance(value, str) and value.strip()]
        # Data sets often keep the reference under `code`, beside the model's `response`.
        code = next((text for text in texts if "ModelNew" in text), None) or next(filter(None, texts), None)
        if code or paths:
            return Row(ids, code, paths[0] if paths else None)
        if len(texts) < len(found["code"]):
            raise BadRow(f"the code is not text: {_shown(found['code'][0])}")
        if not texts:
            raise BadRow("the path is empty" if found["path"] else self.no_code(row))
        return Row(ids, "", None)


def _values(row: dict[str, object], names: Iterable[str]) -> list[object]:
    fields = {plain(name): value for name, value in row.items()}
    values = []
    for name in names:
        outer, dot, inner = name.partition(".")
        if plain(name) in fields:
            values.append(row[name] if name in row else fields[plain(name)])
        elif dot and isinstance(nested := fields.get(plain(outer)), dict | list):
            items = nested if isinstance(nested, dict) else {str(i): item for i, item in enumerate(nested)}
            values += _values(items, [inner])
    return values


def _number(role: str, values: list[object]) -> int | None:
    value = next((value for value in values if value is not None and str(value).strip()), None)
    if value is None:
        return None
    if isinstance(value, str | int | float) and (match := _NUMBER.fullmatch(str(value).strip())):
        return int(match[1])
    if isinstance(value, str) and _SCIENTIFIC.fullmatch(value) and float(value).is_integer():
        return int(float(value))
    raise BadRow(f"the {role} is {_shown(value)}, not a whole number")


def _text(value: object) -> str | None:
    """The text of a string, a chat message or a conversation. A model that gave nothing gave ""."""
    if isinstance(value, list) and value and (len(value) == 1 or isinstance(value[-1], dict)):
        value = value[-1]
    if isinstance(value, dict) and "content" in value:
        value = value["content"]
    return "" if value is None else value if isinstance(value, str) else None


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    return repr(value[:40] if isinstance(value, str) else value)
