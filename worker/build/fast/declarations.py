"""A rough reader of C++: which names a text declares at namespace level. It errs towards too many."""

import re
from collections.abc import Iterator
from typing import NamedTuple

WORD = re.compile(r"\b[A-Za-z_]\w*")
LITERAL = r"""R"\(.*?(?:\)"|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\[^\n]\w{0,8}|[^'\\\n])\'"""

_KEYWORDS = frozenset(
    WORD.findall(
        "alignas alignof asm auto bool char class const constexpr decltype default delete double explicit "
        "extern false final float if inline int long noexcept nullptr operator requires short signed sizeof "
        "static_assert struct throw true typedef union unsigned void volatile"
    )
)
# libstdc++ reopens its inline namespaces without saying "inline" again.
_TRANSPARENT = {"", "__cxx11", "_V2"}
_DIRECTIVE = r"(?P<directive>^\#[^\n]*)"
_INSIDE = re.compile(rf"{_DIRECTIVE}|{LITERAL}|(?P<open>[{{(])|(?P<close>[}})])", re.MULTILINE | re.DOTALL)
_OUTSIDE = re.compile(
    rf"""{_DIRECTIVE}
    |(?P<through>extern\s*"[C+]*"\s*\{{|\benum\b(?!\s+(?:class|struct))[\w\s:]{{0,99}}\{{
        |\binline\s+namespace\b[^{{;]{{0,99}}\{{)
    |\bnamespace\b\s*(?!\s)(?P<namespace>[\w:]{{0,99}})[^{{;=]{{0,99}}\{{
    |\btemplate\s*<[^<>{{;]*(?:<[^<>{{;]*>[^<>{{;]*)*>
    |{LITERAL.replace("#", "[#]")}
    |\busing\s*::\s*(?P<used>\w+)
    |::\s*\w+
    |\b(?P<name>[A-Za-z_]\w*)\b(?=\s*(?:[(=;\[,{{}}]|:(?!:)|__attribute__|final\b))
    |\w+|(?P<open>[{{(])|(?P<close>[}})])""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)


class Declared(NamedTuple):
    namespace: str
    """Empty for the global one."""
    name: str


def scan(text: str) -> Iterator[Declared | str]:
    """The declarations and the preprocessor lines of a text without comments, in order."""
    namespaces = [""]
    depth = position = 0
    while token := (_INSIDE if depth else _OUTSIDE).search(text, position):
        position, kind = token.end(), token.lastgroup
        if kind == "directive":
            yield token[0]
        elif kind == "open":
            depth += 1
        elif kind == "close":
            if depth:
                depth -= 1
            elif token[0] == "}" and len(namespaces) > 1:
                namespaces.pop()
        elif kind in ("name", "used") and token[kind] not in _KEYWORDS:
            yield Declared(namespaces[-1], token[kind])
        elif kind == "through" or (kind == "namespace" and token[kind] in _TRANSPARENT):
            namespaces.append(namespaces[-1])
        elif kind == "namespace":
            yield Declared(namespaces[-1], token[kind].partition(":")[0])
            namespaces.append(f"{namespaces[-1]}::{token[kind]}".removeprefix("::")[:99])
