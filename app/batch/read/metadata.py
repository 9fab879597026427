"""A row's other columns, as the metadata of its result."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from kerneljudge.request import well_formed

LONGEST_VALUE = 1000
MOST_BYTES = 8 << 10
_DEEPEST = 3


def metadata_of(columns: Mapping[str, Any], reference: str | None) -> tuple[dict[str, Any], list[str]]:
    """The values that are kept, with dots in the names of nested ones, and the names that are too long."""
    kept, dropped, room = {}, [], MOST_BYTES
    for name, value in _flat(columns, "", _DEEPEST):
        if reference and value is reference:
            continue
        name = well_formed(name[:100])
        text = _as_json(value)
        if text is None or len(text) > LONGEST_VALUE or (size := len(json.dumps([name, text]))) > room:
            dropped.append(name)
            continue
        room -= size
        kept[name] = json.loads(text, parse_constant=lambda _: None)
    return kept, dropped


def _flat(columns: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for name, value in columns.items():
        if isinstance(value, dict) and depth:
            inner = "" if (prefix, name) == ("", "metadata") else f"{prefix}{name}."
            yield from _flat(value, inner, depth - 1)
        elif name:
            yield f"{prefix}{name}", value


def _as_json(value: object) -> str | None:
    if isinstance(value, str | bytes | list) and len(value) > LONGEST_VALUE:
        return None
    try:
        text = well_formed(json.dumps(value, ensure_ascii=False, default=str))
    except (RecursionError, ValueError):
        return None
    # pydantic writes nothing that is nested very deeply.
    return text if isinstance(value, str) or text.count("[") + text.count("{") < 100 else None
