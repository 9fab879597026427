"""Reading a server's answers, which may have fields and values that this client does not know."""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, RootModel, ValidationError

Body = TypeVar("Body", bound=BaseModel)


def parse(shape: type[Body], content: bytes) -> Body:
    """An unknown field is dropped, and an unknown choice stays as its text. Raises ValidationError."""
    try:
        return shape.model_validate_json(content)
    except ValidationError as error:
        faults = error.errors()
        if not all(
            each["type"] in ("enum", "literal_error") and isinstance(each["input"], str) for each in faults
        ):
            raise
    # The same types are strict for the server, so each unknown choice passes validation as a known one.
    data = json.loads(content)
    for fault in faults:
        _put(data, fault["loc"], re.findall("'(.*?)'", fault["ctx"]["expected"])[0])
    body = shape.model_validate(data)
    for fault in faults:
        _put(body.root if isinstance(body, RootModel) else body, fault["loc"], fault["input"])
    return body


def _put(holder: Any, path: tuple[int | str, ...], value: str) -> None:
    step, *rest = path
    parts: Any = vars(holder) if isinstance(holder, BaseModel) else holder
    if rest:
        _put(parts[step], tuple(rest), value)
    else:
        parts[step] = value
