"""Whether a source means the same against the thin headers as against torch's, and what it needs to.

A name that the thin headers lack is harmless: the compiler complains and the stock build decides. This file
looks for the opposite, a source that would compile against them although torch's would refuse or change it.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from worker.build.fast.declarations import LITERAL, WORD, Declared, scan
from worker.build.fast.header_diff import CUDA, EXTENSION, IMPLICIT, STAGE_OF_HEADER, HeaderDiff, HeaderName

_MAX_CHARACTERS = 200_000
_MAX_DIRECTIVES = 1000

_COMMENT_OR_LITERAL = re.compile(
    rf"(//[^\n]*|/\*.*?(?:\*/|\Z))|\#[ \t]*include[^\n/]*(?:/[^\n/*]+)*|{LITERAL}", re.DOTALL
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(include|define|undef)\b[ \t]*(.*)", re.MULTILINE)
_UNQUALIFIED = re.compile(r"(?:::|\.|->)\s*\w+|\b([A-Za-z_]\w*)")
_UNUSUAL = re.compile(
    r"\bnamespace\s+(?:::)?(?:at|c10|torch|std(?=\s*\{))\b|\b(?:kj_|KJ_|kerneljudge)\w*|\binclude_next\b"
    r"|\bnamespace\s+py(?:bind11)?\b(?!\s*=\s*pybind11\s*;)"
    r"|\brequires_grad\s*\((?!\s*false\s*\))|\boperator\s*(?:[-+*/]|[=!]=|<<)[^;{]{0,200}\b(?:torch|at|c10)::"
)
_CONFIGURES_TORCH = re.compile(
    r"(?:TORCH|C10|AT|ATEN|CAFFE2|PYBIND11|USE|STRIP|THRUST|CUB)_|Py|_(?!_CUDA_NO_)"
)
_NEEDS_HALF = re.compile(r"\b(?:Half|BFloat16|AT_DISPATCH_\w+_AND\w*)\b")
_HALF_HEADERS = ["c10/util/Half.h", "c10/util/BFloat16.h", "c10/util/BFloat16-math.h"]
_OPTIONAL_WORDS = {"optional", "make_optional", "nullopt", "nullopt_t", "OptionalIntArrayRef"}
# These are first declared in a header that does not define them.
_DEFINED_IN = {
    "stringstream": "sstream",
    "ostringstream": "sstream",
    "istringstream": "sstream",
    "vec": "vector",
}


class NeedsStockBuild(Exception):
    """The fast path cannot vouch for this build. The message says why."""


@dataclass(frozen=True)
class ThinSource:
    """A source that means the same against the thin headers."""

    text: str
    code: str
    """Without its comments, the text of its literals and its #include lines."""
    diff: HeaderDiff
    stage: int
    """The last stage of torch's headers that the source includes."""
    headers: list[str]
    """What to include first, because torch's headers would have."""


def check_thin_compatible(
    text: str, flag_macros: Iterable[str], diff: HeaderDiff, torch_dirs: Sequence[Path]
) -> ThinSource:
    """Raises NeedsStockBuild."""
    bare = _bare(text)
    included, early_macros, macros = _read_directives(bare, torch_dirs)
    code = re.sub(r"^[ \t]*#[ \t]*include.*", "", bare, flags=re.MULTILINE)
    if unusual := _UNUSUAL.search(code):
        raise NeedsStockBuild(f"a source uses {' '.join(unusual[0].split())[:60]}")
    for module in text.split("PYBIND11_MODULE"):
        bound = re.findall(r'\.def\(\s*"(\w+)"', module)
        if len(bound) != len(set(bound)):
            raise NeedsStockBuild("a Python name is bound twice")

    stages = {STAGE_OF_HEADER.get(name, IMPLICIT) for name in included}
    last, sure = max(stages), EXTENSION if EXTENSION in stages else IMPLICIT
    for macro in {*flag_macros, *early_macros}:
        if _CONFIGURES_TORCH.match(macro) or (
            diff.mentions(macro, last) and not macro.startswith("__CUDA_NO_")
        ):
            raise NeedsStockBuild(f"the macro {macro} would reach into torch's headers")
    for macro in macros & diff.expansion_words:
        raise NeedsStockBuild(f"the macro {macro} would reach into torch's macros")

    def lacking(names: dict[str, HeaderName], words: Iterable[str]) -> list[tuple[str, HeaderName]]:
        found = ((word, names[word]) for word in sorted(words) if word in names)
        return [(word, name) for word, name in found if name.stage <= last and name.thin_stage > last]

    words, unqualified = set(WORD.findall(code)), set(_UNQUALIFIED.findall(code))
    declared = {
        item.name
        for item in scan(re.sub(r"^[ \t]*#.*", "", code, flags=re.MULTILINE))
        if isinstance(item, Declared)
    }
    headers = [name for name in included if diff.headers.get(name, CUDA) <= sure]
    for word, name in lacking(diff.macros, words) + lacking(diff.global_names, unqualified):
        if name.header and name.stage <= sure:
            headers.append(name.header)
        elif word in diff.macros or word in declared:
            raise NeedsStockBuild(f"torch's headers define {word}")
    for word, name in lacking(diff.thin_only, words - macros):
        if name.header not in included:
            raise NeedsStockBuild(f"only the thin headers would define {word}")
    for word in sorted(declared & diff.library_names):
        if _is_called_with_tensors(word, code):
            raise NeedsStockBuild(f"a call of {word} may also find torch's function of that name")

    std_words = (
        words
        if re.search(r"\busing\s+namespace\s+std\b", code)
        else set(re.findall(r"\bstd\s*::\s*(\w+)", code))
    )
    wanted = [
        word if word in diff.headers else name.header for word, name in lacking(diff.std_names, std_words)
    ]
    wanted += [header for word, header in _DEFINED_IN.items() if re.search(rf"(?:\.|::){word}\b", code)]
    wanted += [word for word in ("vector", "tuple") if word in std_words]
    wanted += ["optional"] if words & _OPTIONAL_WORDS else []
    headers += [header for header in wanted if header and diff.headers.get(header, CUDA) <= sure]
    if _NEEDS_HALF.search(code):
        headers += _HALF_HEADERS
    return ThinSource(text, code, diff, last, list(dict.fromkeys(headers)))


def includes_torch(text: str, torch_dirs: Sequence[Path]) -> bool:
    """Raises NeedsStockBuild for a header of torch's that has no thin version."""
    included, _, _ = _read_directives(_bare(text), torch_dirs)
    return not STAGE_OF_HEADER.keys().isdisjoint(included)


def _bare(text: str) -> str:
    if len(text) > _MAX_CHARACTERS or text.count("#") > _MAX_DIRECTIVES:
        raise NeedsStockBuild("a source is very long")
    return _COMMENT_OR_LITERAL.sub(_blanked, text.replace("\\\n", ""))


def _blanked(token: re.Match[str]) -> str:
    if token[1]:
        return " "
    return token[0] if token[0].startswith("#") or token[0] == '"C"' else '""'


def _read_directives(bare: str, torch_dirs: Sequence[Path]) -> tuple[list[str], set[str], set[str]]:
    """The headers, the macros that are set when one of torch's is first read, and all the macros."""
    included: list[str] = []
    early: set[str] = set()
    macros: set[str] = set()
    for verb, rest in _DIRECTIVE.findall(bare):
        if verb != "include":
            macros.update(WORD.findall(rest)[:1])
            continue
        if WORD.match(rest):
            raise NeedsStockBuild("a macro names a header")
        name = re.split(r'[>"]', rest[1:])[0]
        if name in STAGE_OF_HEADER:
            if name not in included:
                early |= macros
        elif name.startswith("/") or "./" in name or any(_exists(folder / name) for folder in torch_dirs):
            raise NeedsStockBuild(f"there is no thin version of <{name[:80]}>")
        included.append(name)
    return included, early, macros


def _exists(path: Path) -> bool:
    try:
        return path.is_file()
    except (OSError, ValueError):
        return False


def _is_called_with_tensors(function: str, code: str) -> bool:
    """Declarations name the type Tensor among their parameters, and calls do not."""
    uses = re.findall(rf"(?<![\w:.>]){function}\s*\(([^;{{)]{{0,400}})", code)
    declarations = [use for use in uses if re.search(r"\b(?:Tensor|ScalarType|Device|IntArrayRef)\b", use)]
    return 0 < len(declarations) < len(uses)
