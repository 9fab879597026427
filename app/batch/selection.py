"""Problems' keys, and sets of them as people write them: 1-6,9,level2/1-50,level3,mine/softmax."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from app.errors import UsageError
from kerneljudge.problem_keys import problem_key

UNNAMED = "reference"
"""The suite of a reference that came with no key."""
_LONGEST_RANGE = 1000


@dataclass(frozen=True)
class Selection:
    keys: frozenset[str] = frozenset()
    suites: frozenset[str] = frozenset()
    """Those that are taken whole."""
    everything: bool = False

    def __contains__(self, key: str) -> bool:
        return self.everything or key in self.keys or suite_of(key) in self.suites


def parse_selection(text: str, level: int | None = None) -> Selection:
    """A bare number belongs to the suite before it, or else to `level`."""
    if text.strip().lower() == "all":
        return Selection(everything=True)
    keys, suites, suite = set[str](), set[str](), f"level{level or 1}"
    try:
        for part in map(str.strip, text.split(",")):
            if whole := re.fullmatch(r"(level\d+)|([\w.+-]+)/\*?", part):
                suites.add(whole[1] or whole[2])
            elif span := re.fullmatch(r"(?:([^/]+)/)?(\d{1,9})\s*(?:-\s*(\d{1,9}))?", part):
                suite, numbers = span[1] or suite, range(int(span[2]), int(span[3] or span[2]) + 1)
                if not 0 < len(numbers) <= _LONGEST_RANGE:
                    raise ValueError
                keys.update(problem_key(f"{suite}/{number}") for number in numbers)
            else:
                keys.add(problem_key(part))
    except ValueError:
        raise UsageError(
            f"--problems {text}: write numbers, keys, levels and ranges of up to {_LONGEST_RANGE}, "
            "such as 1-6,9 or level2/1-50,level3, or all."
        ) from None
    return Selection(frozenset(keys), frozenset(suites))


def suite_of(key: str) -> str:
    return key.partition("/")[0]


def level_and_number(key: str) -> tuple[int, int] | None:
    """For a key in KernelBench's form."""
    found = re.fullmatch(r"level([0-9]{1,9})/([0-9]{1,9})", key)
    return (int(found[1]), int(found[2])) if found else None


def short_name(key: str) -> str:
    """17 for level1/17, and any other key as it is."""
    return key.removeprefix("level1/") if level_and_number(key) else key


def hash_tag(sha256: str | None) -> str:
    return f"sha-{sha256[:10]}" if sha256 else "built-in"


def unnamed_key(sha256: str) -> str:
    return f"{UNNAMED}/{hash_tag(sha256)}"


def variant_key(key: str, tag: str) -> str:
    """For a second reference or dtype that came under `key`."""
    return f"{suite_of(key)}/{key.partition('/')[2][:70]}+{tag}"


def natural_order(text: object) -> str:
    """A sort key by which 2 comes before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(text))


def written(keys: Iterable[str]) -> str:
    """In the form that parse_selection reads."""
    parts: list[str] = []
    for suite, group in groupby(sorted(set(keys), key=natural_order), suite_of):
        prefix = "" if suite == "level1" and not parts else f"{suite}/"
        names = [key.partition("/")[2] for key in group]
        numbers = [int(name) for name in names if name.isdecimal()]
        for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0]):
            first, *rest = (number for _, number in run)
            parts.append(f"{prefix}{first}-{rest[-1]}" if rest else f"{prefix}{first}")
            prefix = ""
        parts += [f"{suite}/{name}" for name in names if not name.isdecimal()]
    return ", ".join(parts)
