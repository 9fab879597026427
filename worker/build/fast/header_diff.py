"""What torch's headers bring into a source that the thin headers do not, learnt by preprocessing both.

Names arrive in three stages: with the implicit headers, torch/extension.h, and torch's CUDA headers.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import BaseModel

from worker.build.fast.declarations import WORD, Declared, scan

IMPLICIT, EXTENSION, CUDA, NEVER = range(4)
STAGE_OF_HEADER = {
    "ATen/ATen.h": IMPLICIT,
    "c10/util/Optional.h": IMPLICIT,
    "torch/types.h": IMPLICIT,
    "torch/extension.h": EXTENSION,
    "torch/torch.h": EXTENSION,
    "ATen/cuda/CUDAContext.h": CUDA,
    "c10/cuda/CUDAException.h": CUDA,
    "c10/cuda/CUDAGuard.h": CUDA,
    "c10/cuda/CUDAStream.h": CUDA,
}
"""Every header that has a thin version."""

_STAGE_MARK = "#define KJ_NEXT_STAGE"
_LINE_MARKER = re.compile(r'# \d+ "(.*)" ([12])')
_DIRECTIVE = re.compile(r'#(define|undef|include|include_next) [<"]?([^\s(>"]+)(.*)')
_NOT_EXPANDED = re.compile(r'"(?:\\.|[^"\\])*"|\b\w+(?=\s*##)|#\s*\w+')
_GENERATED = re.compile(r"/ATen/ops/\w+\.h$|/variable_factories\.h$")
_INCLUDABLE = re.compile(r"(?:sys/)?(?:\w+(?<!intrin)|immintrin)(?:\.h)?")


def probe_source(implicit: list[str], *, cuda: bool) -> str:
    lines = list(implicit)
    for stage in (EXTENSION, CUDA) if cuda else (EXTENSION,):
        lines += [_STAGE_MARK, *(f"#include <{name}>" for name, at in STAGE_OF_HEADER.items() if at == stage)]
    return "\n".join(lines) + "\n"


class HeaderName(NamedTuple):
    stage: int
    header: str
    """The system header that declares it. Empty if it is torch's or Python's own."""
    thin_stage: int = NEVER


@dataclass
class Listing:
    """The names in one preprocessed text."""

    macros: dict[str, HeaderName] = field(default_factory=dict)
    macro_bodies: dict[str, str] = field(default_factory=dict)
    names: dict[str, dict[str, HeaderName]] = field(default_factory=dict)
    """By namespace."""
    headers: dict[str, int] = field(default_factory=dict)
    written_by_hand: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, preprocessed: str, private: Sequence[Path]) -> Self:
        """Reads the output of -E -dD -dI. `private` are the folders whose headers the fast path avoids."""
        listing, stage, asked = cls(), IMPLICIT, ""
        # gcc follows the links in a system header's path where that makes it shorter.
        prefixes = tuple(str(path) for folder in private for path in (folder, folder.resolve()))
        origins, generated = [""], False
        first_defined: dict[str, HeaderName] = {}
        for item in scan(preprocessed):
            if isinstance(item, Declared):
                listing.names.setdefault(item.namespace, {}).setdefault(
                    item.name, HeaderName(stage, origins[-1])
                )
                if item.namespace in ("at", "torch") and not generated:
                    listing.written_by_hand.add(item.name)
            elif marker := _LINE_MARKER.match(item):
                generated = bool(_GENERATED.search(marker[1]))
                if marker[2] == "2":
                    del origins[max(1, len(origins) - 1) :]
                elif marker[1].startswith(prefixes):
                    origins.append("")
                else:
                    origins.append(asked if not origins[-1] or _INCLUDABLE.fullmatch(asked) else origins[-1])
                    listing.headers.setdefault(origins[-1], stage)
            elif item.startswith(_STAGE_MARK):
                stage += 1
            elif directive := _DIRECTIVE.match(item):
                verb, name, body = directive.groups()
                if verb == "define":
                    listing.macros[name] = first_defined.setdefault(name, HeaderName(stage, origins[-1]))
                    listing.macro_bodies[name] = body
                elif verb == "undef":
                    listing.macros.pop(name, None)
                else:
                    asked = name
        return listing

    def expansion_words(self, macros: set[str]) -> set[str]:
        """Every word that expanding these macros can leave in a source."""
        found, waiting = set[str](), list(macros)
        while waiting:
            body = self.macro_bodies.get(waiting.pop(), "")
            parameters, _, rest = body.partition(")") if body.startswith("(") else ("", "", body)
            words = set(WORD.findall(_NOT_EXPANDED.sub("", rest))) - set(WORD.findall(parameters))
            waiting += words - found
            found |= words
        return found


class HeaderDiff(BaseModel):
    macros: dict[str, HeaderName]
    global_names: dict[str, HeaderName]
    std_names: dict[str, HeaderName]
    """These three hold the names that torch's headers bring sooner than the thin ones."""
    thin_only: dict[str, HeaderName]
    """The macros and global names that the thin headers bring sooner, with the two stages exchanged."""
    library_names: set[str]
    """Names in torch's namespaces, which a call can find through its arguments."""
    written_by_hand: set[str]
    """Names that namespace at or torch declares outside the generated headers of the operators."""
    expansion_words: set[str]
    """Words inside the macros that both define, which a source's own macro would replace."""
    words: list[str]
    """For each stage, the words first seen in it, each between spaces."""
    headers: dict[str, int]

    @classmethod
    def of(cls, stock_text: str, thin_text: str, torch_dirs: Sequence[Path], thin_dir: Path) -> Self:
        stock, thin = Listing.of(stock_text, torch_dirs), Listing.of(thin_text, [thin_dir])
        shared = {name for name, found in thin.macros.items() if not found.header and name in stock.macros}
        seen: set[str] = set()
        words = []
        for part in stock_text.split(_STAGE_MARK):
            new = set(WORD.findall(" ".join(set(part.split())))) - seen
            words.append(f" {' '.join(sorted(new))} ")
            seen |= new
        return cls(
            macros=_sooner(stock.macros, thin.macros),
            global_names=_sooner(stock.names[""], thin.names[""]),
            std_names=_sooner(stock.names["std"], thin.names["std"]),
            thin_only=_sooner(thin.names[""] | thin.macros, stock.names[""] | stock.macros),
            library_names={name for space in ("at", "c10", "caffe2", "torch") for name in stock.names[space]},
            written_by_hand=stock.written_by_hand,
            expansion_words=stock.expansion_words(shared) | thin.expansion_words(shared),
            words=words,
            headers=stock.headers,
        )

    def mentions(self, word: str, stage: int) -> bool:
        """Whether the word occurs anywhere in torch's headers, or in those they include, up to that stage."""
        return any(f" {word} " in part for part in self.words[: stage + 1])


def _sooner(stock: dict[str, HeaderName], thin: dict[str, HeaderName]) -> dict[str, HeaderName]:
    staged = {
        name: found._replace(thin_stage=thin[name].stage if name in thin else NEVER)
        for name, found in stock.items()
    }
    return {name: found for name, found in staged.items() if found.stage < found.thin_stage}
