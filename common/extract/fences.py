"""Fenced code blocks as models write them, which is looser than Markdown allows."""

import re
import textwrap
from dataclasses import dataclass
from functools import cached_property

from common.extract.outline import Outline, Outliner

_PYTHON = ("", "py", "python", "python3", "pytorch", "torch", "triton")
_FENCE_LINE = re.compile(r"([ \t]*)(`{3,}|~{3,}(?!~))[ \t]*(?![ \t])([^`]*)")
_FENCE_AFTER_TEXT = re.compile(r"(?<!`)(`{3,})([\w+]*)[ \t]*$")
_FIRST_STATEMENT = re.compile(
    r"(?:[ \t]*(?:#[^\n]*)?\n)*[ \t]*"
    r"(?:import \w|from [\w.]+ import|class \w+[(:]|def \w+\(|@\w|try:|[rf]?\"\"\"|[rf]?'''"
    r"|[\w.]+[ \t]*=|[\w.]+[(\[])"
)


@dataclass(frozen=True)
class CodeBlock:
    code: str
    language: str
    opened: bool
    closed: bool
    end: int
    """Offset in the text just past the block."""
    outliner: Outliner
    start: int = 0
    """Offset of its first line of code."""

    @property
    def is_python(self) -> bool:
        return self.language in _PYTHON

    @cached_property
    def outline(self) -> Outline:
        return self.outliner.outline(self.code)


def starts_like_python(text: str) -> bool:
    return _FIRST_STATEMENT.match(text) is not None


def find_blocks(text: str, outliner: Outliner) -> list[CodeBlock]:
    """Text that starts with code starts inside a block: a prompt may have supplied the opening fence."""
    blocks: list[CodeBlock] = []
    lines: list[str] | None = [] if starts_like_python(text) else None
    fence, language, indent, opened = "```", "", 0, False
    offset = quotes = start = 0

    def finish(closed: bool) -> None:
        assert lines is not None
        code = "\n".join(line[:indent].lstrip(" \t") + line[indent:] for line in lines).strip("\n")
        code = textwrap.dedent(code) if code[:1].isspace() else code
        blocks.append(CodeBlock(code.rstrip() + "\n", language, opened, closed, offset, outliner, start))

    for line in text.split("\n"):
        offset += len(line) + 1
        before, marker, info, depth = _split_fence(line)
        if lines is None:
            if marker and (info or not before or before.rstrip().endswith(":")):
                lines, fence, language, indent, opened, quotes = [], marker, info, depth, True, 0
                start = offset
            continue
        in_docstring = quotes % 2 == 1 and (depth > indent or bool(before) or not opened)
        quotes += line.count('"""') + line.count("'''")
        if not marker.startswith(fence) or (in_docstring and quotes % 2):
            lines.append(line)
        elif info and (not before or info in _PYTHON):
            # A new block begins, so the one before it was abandoned, or was never code.
            finish(closed=False)
            lines, fence, language, indent, opened, quotes = [], marker, info, depth, True, 0
            start = offset
        else:
            lines.append(before)
            finish(closed=True)
            lines = None
    if lines is not None:
        finish(closed=False)
    return blocks


def _split_fence(line: str) -> tuple[str, str, str, int]:
    """The text before a fence, the fence ("" if none), its language and its indentation."""
    if "```" not in line and "~~~" not in line:
        return line, "", "", 0
    if whole := _FENCE_LINE.fullmatch(line):
        language = re.split(r"[\s:{]", whole[3].lower(), maxsplit=1)[0]
        # "``` This kernel ..." closes a block and goes on in prose.
        if " " in whole[3].strip() and language not in _PYTHON and whole[3][0].isupper():
            language = ""
        return "", whole[2], language, len(whole[1])
    if trailing := _FENCE_AFTER_TEXT.search(line):
        return line[: trailing.start()], trailing[1], trailing[2].lower(), 0
    return line, "", "", 0
