import ast

from common.extract import extract_script
from tests.caps import capped

MODEL = "class ModelNew:\n    def forward(self, a):\n        return f(a)\n"


def test_only_so_much_of_a_text_and_its_reference_is_parsed(monkeypatch):
    parsed, parse = [], ast.parse
    monkeypatch.setattr(
        ast, "parse", lambda code, *rest, **named: parsed.append(len(code)) or parse(code, *rest, **named)
    )
    filler = f"{'a' * 200} = 1\n" * 78
    blocks = [f"{MODEL}{filler}last = {number}\n" for number in range(64)]
    with capped(200):
        script = extract_script("".join(f"```python\n{block}```\n" for block in blocks), filler * 16)
    assert script == blocks[-1]
    assert 0 < sum(parsed) <= 400_000
