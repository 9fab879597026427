"""One run of `kerneljudge problems check`: each reference is graded as its own submission."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from app.batch.engine import Engine, Graded
from app.batch.read.items import Generation
from app.batch.terminal import printable, remark
from app.check.findings import CheckedProblem, Finding
from kerneljudge.reference_facts import OWN_SUBMISSION
from problems.named import NamedProblem

_FEW = 25
"""Up to so many problems, each is shown in full."""
_PROGRESS_SECONDS = 10


@dataclass
class Outcome:
    """By the file or row that each reference came from."""

    findings: dict[str, list[Finding]] = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)
    resumed: int = 0

    def add(self, source: str, findings: list[Finding], cause: str | None) -> None:
        self.findings[source], self.causes[source] = findings, cause or ""

    @property
    def counts(self) -> Counter[Finding]:
        return Counter(finding for findings in self.findings.values() for finding in findings)

    def usable(self, allowed: set[Finding]) -> list[str]:
        return [source for source, findings in self.findings.items() if allowed.issuperset(findings)]

    def summary(self, allowed: set[Finding]) -> str:
        counts, total, usable = self.counts, len(self.findings), len(self.usable(allowed))
        found = ", ".join(f"{counts[finding]} {finding}" for finding in Finding if counts[finding])
        earlier = f" {self.resumed} were checked in an earlier run." if self.resumed else ""
        return f"{usable} of {total} are usable.{f' Findings: {found}.' if found else ''}{earlier}"


def check_all(
    engine: Engine, problems: dict[str, NamedProblem], outcome: Outcome, hardware: str, least_ms: float
) -> Iterator[CheckedProblem]:
    """In the order of `problems`, which are listed by their source."""
    early: dict[int, CheckedProblem] = {}
    generations = (Generation(source, problem, None, OWN_SUBMISSION) for source, problem in problems.items())
    sources, shown = list(problems), 0
    started = reported = time.monotonic()
    for done, graded in enumerate(engine.run(generations), 1):
        assert isinstance(graded, Graded)
        checked = early[graded.index] = CheckedProblem.of(graded.result, hardware, least_ms)
        outcome.add(sources[graded.index], checked.findings, checked.fault)
        outcome.resumed += graded.origin == "resumed"
        while shown in early:
            yield early.pop(shown)
            shown += 1
        if (now := time.monotonic()) - reported > _PROGRESS_SECONDS and outcome.resumed < done < len(sources):
            left = (now - started) / (done - outcome.resumed) * (len(sources) - done)
            remark(f"{done}/{len(sources)}, {timedelta(seconds=round(left))} left")
            reported = now


def show(checked: CheckedProblem, total: int, as_json: bool) -> None:
    if as_json:
        print(checked.model_dump_json(), flush=True)
    elif total <= _FEW or checked.findings:
        print(printable(checked.text() if total <= _FEW else checked.line()), flush=True)
