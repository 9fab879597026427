"""The marks that models put around their reasoning and their answer."""

import re

_REASONING = (
    # What opens it, and what closes it. A prompt may have supplied the first.
    *((f"<{tag}>", f"</{tag}>") for tag in ("think", "thinking", "thought", "reasoning", "seed:think")),
    (r"\[THINK\]", r"\[/THINK\]"),
    (r"◁think▷", r"◁/think▷"),
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    (r"<\|channel>thought", r"<channel\|>"),
    # Harmony's channels, with their tokens and as a decoder that skips special tokens leaves them.
    (r"(?:<\|start\|>assistant)?<\|channel\|>analysis", r"<\|channel\|>final[^\n]{0,40}?<\|message\|>"),
    (r"(?:\A|assistant)analysis(?=[A-Z`*#])", r"assistantfinal|\Afinal(?=[A-Z`*#]|import )"),
)  # fmt: skip
_NOT_QUOTED = r"(?![\"']|`(?!``))"
_START = re.compile(rf"(?:^|[>:\]])[ \t]*({'|'.join(start for start, _ in _REASONING)})", re.MULTILINE)
_END = re.compile(rf"(?<![\"'])(?<!# )(?<!// )(?:{'|'.join(end for _, end in _REASONING)}){_NOT_QUOTED}")
_TOKEN = re.compile(
    rf"(?<!# )(?<!// )(?:<[|\uff5c][\w▁]{{1,30}}[|\uff5c]>|</s>|<end_of_turn>|</?answer>){_NOT_QUOTED}"
    r"|<(?:eos|pad)>(?=\s*\Z|<[ep/|])"  # Elsewhere these two could be a template's argument.
)


def has_marks(text: str) -> bool:
    return bool(_END.search(text) or _TOKEN.search(text))


def after_reasoning(text: str) -> tuple[str, bool]:
    """The answer without special tokens, and whether reasoning came first. Empty if that never ended."""
    ends = [0, *(mark.end() for mark in _END.finditer(text))]
    if len(ends) > 1 and (remark := _remark_after_answer(text, ends[-2], ends[-1])):
        text, ends = text[:remark], ends[:-1]
    answer = text[ends[-1] :]
    return "" if _START.search(answer) else _TOKEN.sub("\n", answer), len(ends) > 1


def _remark_after_answer(text: str, start: int, end: int) -> int | None:
    """Where marked words begin that only follow the answer, such as <reasoning> after the code."""
    if not (mark := _START.search(text, start, end)):
        return None
    before, rest = text[start : mark.start(1)], text[mark.start(1) :]
    follows = "ModelNew" in before and before.rstrip().endswith(("```", "</answer>"))
    return mark.start(1) if follows and "```" not in rest and "class ModelNew" not in rest else None
