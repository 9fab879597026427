"""A model's text, from the shapes that chat APIs give it."""

from pydantic import BaseModel

_TEXT_BLOCKS = (None, "text", "output_text", "message")
_HOLDERS = ("message", "content", "parts", "output", "text")
_ASKING_ROLES = ("system", "developer", "user", "tool")
_DEEPEST = 8


def text_in(value: object, depth: int = _DEEPEST) -> str | None:
    """Of a string, a message, a conversation or content blocks. A model that gave nothing gave ""."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, BaseModel):  # As the chat APIs' own clients return them.
        value = value.model_dump()
    if depth and isinstance(value, dict):
        if value.get("role") in _ASKING_ROLES:
            return ""  # A prompt may quote a working kernel, which must not pass for a missing answer.
        if (
            value.get("thought")
            or value.get("phase") == "commentary"
            or value.get("type") not in _TEXT_BLOCKS
        ):
            return "" if depth < _DEEPEST else None  # Reasoning or a tool's call, and so no answer.
        # Parquet gives every block the fields of all the others, as nulls.
        held = [value[name] for name in _HOLDERS if name in value]
        if value.get("object") == "response":  # Its `text` holds the request's options.
            held = [value.get("output")]
        return text_in(next(filter(None, held), None), depth - 1) if held else None
    if not depth or not isinstance(value, list | tuple):
        return None
    parts = [part.model_dump() if isinstance(part, BaseModel) else part for part in value]
    if len(parts) > 1 and not all(isinstance(part, dict) for part in parts):
        return None
    if len(parts) > 1 and all(part.get("role") for part in parts):
        spoken = [message for message in parts if message["role"] in ("assistant", "model")]
        return text_in((spoken or parts)[-1], depth - 1)
    texts = [text_in(part, depth - 1) for part in parts]
    return None if texts and all(text is None for text in texts) else "".join(filter(None, texts))
