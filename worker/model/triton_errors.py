"""Words Triton's compile errors, whose own text ends with the cause, or lacks it, and counts other lines."""

from pathlib import Path
from typing import Any

from worker.model.script import describe, sendable


def is_compile_error(error: BaseException | None) -> bool:
    """Known by name, since importing Triton takes time."""
    return any(kind.__module__ == "triton.compiler.errors" for kind in type(error).__mro__)


def describe_compile_error(error: BaseException, script: Path) -> tuple[str, int | None]:
    """The cause, and the innermost line of the script that led to it. Each call on the way wraps it anew."""
    _, line = describe(error, script)
    lines = [each.strip() for each in script.read_text("utf-8", errors="replace").split("\n")]
    inner: Any = error
    while is_compile_error(inner):
        line = _line_of(inner, lines) or line
        cause = inner.error_message or (repr(inner.__cause__) if inner.__cause__ else type(inner).__name__)
        inner = inner.__cause__
    return sendable(f"Triton cannot compile this: {cause}".strip()), line


def _line_of(error: Any, script: list[str]) -> int | None:
    """Triton keeps a function's text from its `def` on, dedented. None for a function of its own library."""
    function = [each.strip() for each in (error.src or "").rstrip().split("\n")]
    if not (error.src and (within := getattr(error.node, "lineno", None))):
        return None
    starts = (at for at, first in enumerate(script) if first == function[0])
    # Of two equal definitions, the later one holds.
    return max((at + within for at in starts if script[at : at + len(function)] == function), default=None)
