"""Extraction time on hostile text at a quarter of the size limit and at the limit. Linear time gives 4.

python -m benchmarks.extract_scale
"""

import contextlib
import time
from collections.abc import Callable

from common.extract import NoScript, extract_script
from kerneljudge.request import MAX_CODE_BYTES

_MODEL = "class ModelNew:\n  def forward(s, a):\n    return f(a)\n"


def _repeated(unit: str, start: str = "", end: str = "") -> Callable[[int], str]:
    return lambda size: start + unit * (size // len(unit)) + end


def _blocks(unit: str, end: str = "") -> Callable[[int], str]:
    """As many blocks as are looked at, each as long as the size allows."""
    return lambda size: f"```python\n{_MODEL}{unit * (size // 64 // len(unit))}{end}\n```\n" * 64


HOSTILE = {
    "backticks": _repeated("`"),
    "tildes": _repeated("~", end="`"),
    "spaces in a fence": _repeated(" ", "```", "`"),
    "open string": _repeated('a"', 'x = """'),
    "fences": _repeated("```python\n"),
    "fences in a line": _repeated("a```b "),
    "blank lines": _repeated("\n", end="x"),
    "spaces": _repeated(" ", end="x"),
    "indented lines": _repeated("  \n", "```python\n x", "```"),
    "closing tags": _repeated("</think>"),
    "channels": _repeated("<|channel|>final"),
    "tokens": _repeated("<|a"),
    "padding": _repeated("<pad>  ", end="x"),
    "colons": _repeated(": "),
    "brackets": _repeated("(", "x = "),
    "quotes": _repeated('"', "x = "),
    "escaped quotes": _repeated('\\"', 'x = "'),
    "one word": _repeated("a"),
    "comments": _repeated("# a\n"),
    "format strings": _repeated('f"{a}" ', "x = "),
    "classes": _repeated(_MODEL, "Here it is.\n"),
    "answers": _repeated(f"```python\n{_MODEL}```\n"),
    "prompts": _repeated("example to show you the syntax "),
    "long sums": _blocks("a+", "a"),
    "statements": _blocks("a=b\n"),
    "late syntax errors": _blocks("[[[[[[[[a,b]]]]]]]]\n", "[[[[[[[[a b]]]]]]]]"),
    "nested syntax errors": _blocks("x = {{{{{{{{{{{{{{{{{{{{a:}}}}}}}}}}}}}}}}}}}}\n"),
    "conditionals": _blocks("a if b else "),
    "lambdas": _blocks("lambda a=", "1"),
    "names in a row": _blocks("a "),
}


def _seconds(text: str) -> float:
    started = time.process_time()
    with contextlib.suppress(NoScript):
        extract_script(text)
    return time.process_time() - started


def main() -> None:
    print(f"{'input':24}{'256 KiB':>10}{'1 MiB':>10}{'ratio':>8}")
    for name, make in HOSTILE.items():
        small, large = _seconds(make(MAX_CODE_BYTES // 4)), _seconds(make(MAX_CODE_BYTES))
        print(f"{name:24}{small:9.3f}s{large:9.3f}s{large / small:8.1f}", flush=True)


if __name__ == "__main__":
    main()
