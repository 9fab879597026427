"""The little of a result that scoring needs, so that a large run fits in memory."""

import re
from dataclasses import dataclass

from kerneljudge.result import Result, Verdict

UNSCORED = (Verdict.INTERNAL_ERROR, Verdict.COMPILED)
"""Verdicts that say nothing about the model, and so stand in no denominator."""

_CAUSE_CHARACTERS = 110
_PLACE = re.compile(r"^(?:line \d+|[\w./]+[:(]\d+[:\d)]*):\s*|\s*\((?:script )?line \d+\)", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w+])-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?(?<!,)")
_INDEX = re.compile(r"\[N(?:, N)*\]")
_SENTENCE_END = re.compile(r"(?<=[\w)\]])\. (?=[A-Z])")


@dataclass(frozen=True, slots=True)
class SampleSummary:
    problem: int
    sample: int
    verdict: Verdict
    ranked: bool | None
    """None in results from KernelBench, which does not tell a kernel from a library call."""
    speedup: float | None
    """Against torch in fp32, as KernelBench's is."""
    message: str = ""
    ran: bool = True
    """Whether it reached a device. A build that passes a limit does not."""

    @classmethod
    def of(cls, result: Result, sample: int) -> "SampleSummary":
        assert result.problem is not None
        message = "" if result.verdict is Verdict.CORRECT else _first_line(result.message)
        ran = result.hardware is not None
        return cls(
            result.problem, sample, result.verdict, result.ranked, result.speedup_vs_fp32, message, ran
        )

    @property
    def correct(self) -> bool:
        return self.verdict == Verdict.CORRECT

    @property
    def compiled(self) -> bool:
        return self.ran and self.verdict not in (Verdict.COMPILE_ERROR, Verdict.INVALID)

    @property
    def cause(self) -> str:
        """The message without what differs between two cases of one mistake: lines, places and values."""
        sentence = _SENTENCE_END.split(_PLACE.sub("", _first_line(self.message)), maxsplit=1)[0]
        cause = _INDEX.sub("[N]", _NUMBER.sub("N", sentence)).rstrip(".")
        return cause if len(cause) <= _CAUSE_CHARACTERS else cause[: _CAUSE_CHARACTERS - 1] + "…"


def _first_line(message: str) -> str:
    return message.strip()[:300].partition("\n")[0]
