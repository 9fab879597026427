"""Which samples are scored together."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from app.batch.selection import hash_tag, natural_order, suite_of, variant_key
from app.report.summary import SampleSummary

TurnChoice = Literal["last", "best"]
NO_VALUE = "(none)"


def level_of(key: str) -> str:
    """Or the suite, for a problem that is not KernelBench's."""
    suite = suite_of(key)
    return suite[5:] if suite.startswith("level") and suite[5:].isdecimal() else suite


def kept_apart(summaries: list[SampleSummary]) -> list[SampleSummary]:
    """Where one key has several dtypes or references, each gets a key of its own."""
    dtypes: defaultdict[str, set[str]] = defaultdict(set)
    references: defaultdict[str, set[str | None]] = defaultdict(set)
    for summary in summaries:
        dtypes[summary.problem].add(summary.dtype)
        references[summary.problem].add(summary.reference_sha256)
    mixed = {key for key in dtypes if len(dtypes[key]) > 1 or len(references[key]) > 1}
    if not mixed:
        return summaries

    def relabelled(summary: SampleSummary) -> SampleSummary:
        key = summary.problem
        tags = [hash_tag(summary.reference_sha256)] * (len(references[key]) > 1)
        tags += [summary.dtype] * (len(dtypes[key]) > 1)
        return replace(summary, problem=variant_key(key, "-".join(tags)))

    first = min(summary.sample for summary in summaries)
    apart = iter(_renumbered([relabelled(each) for each in summaries if each.problem in mixed], first))
    return [next(apart) if summary.problem in mixed else summary for summary in summaries]


def one_turn_each(summaries: Iterable[SampleSummary], choice: TurnChoice) -> list[SampleSummary]:
    trajectories: defaultdict[tuple[str, int], list[SampleSummary]] = defaultdict(list)
    for summary in summaries:
        trajectories[summary.problem, summary.sample].append(summary)
    return [max(turns, key=_merit if choice == "best" else _lateness) for turns in trajectories.values()]


def in_groups(summaries: Iterable[SampleSummary]) -> dict[tuple[str, ...], list[SampleSummary]]:
    """Each group has a first sample of its own for every problem in it."""
    groups: defaultdict[tuple[str, ...], list[SampleSummary]] = defaultdict(list)
    for summary in summaries:
        groups[summary.group].append(summary)
    return {values: _renumbered(groups[values], 0) for values in sorted(groups, key=natural_order)}


def _renumbered(summaries: list[SampleSummary], first: int) -> list[SampleSummary]:
    lowest: dict[str, int] = {}
    for summary in summaries:
        lowest[summary.problem] = min(summary.sample, lowest.get(summary.problem, summary.sample))
    return [replace(each, sample=each.sample - lowest[each.problem] + first) for each in summaries]


def _lateness(summary: SampleSummary) -> tuple[float, ...]:
    return (summary.turn or 0,)


def _merit(summary: SampleSummary) -> tuple[float, ...]:
    return (
        bool(summary.ranked),
        summary.correct,
        summary.speedup or 0,
        summary.scored,
        summary.compiled,
        summary.turn or 0,
    )
