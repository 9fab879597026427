import ast
import re
from pathlib import Path

from common.extract import reasoning

ROOT = Path(__file__).parents[2]
POSSESSIVE_OR_ATOMIC = re.compile(r"[*+?}]\+|\(\?>")


def test_no_pattern_is_possessive_or_atomic():
    """Debian 12's Python 3.11.2 matches those wrongly."""
    patterns = [
        part.value
        for package in ("app", "common", "kerneljudge", "problems", "store", "worker")
        for file in (ROOT / package).rglob("*.py")
        for call in ast.walk(ast.parse(file.read_text()))
        if isinstance(call, ast.Call) and call.args and ast.unparse(call.func).startswith("re.")
        for part in ast.walk(call.args[0])
        if isinstance(part, ast.Constant) and isinstance(part.value, str)
    ]
    assert patterns
    patterns += [each.pattern for each in vars(reasoning).values() if isinstance(each, re.Pattern)]
    assert not [text for text in patterns if POSSESSIVE_OR_ATOMIC.search(re.sub(r"\\.", "x", text))]
