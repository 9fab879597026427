"""The one way from samples to scores, for `report`, a batch's page and its JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from app.batch.selection import natural_order, suite_of
from app.report.grouping import (
    TurnChoice,
    counting_turn,
    grouped,
    in_parts,
    kept_apart,
    trajectories,
    turn_numbers,
    up_to_turn,
)
from app.report.model import Scores, Tally
from app.report.resampling import add_intervals
from app.report.summary import SampleSummary
from app.report.tallies import k_values, tally

THRESHOLDS = (0, 0.5, 0.8, 1, 1.5, 2)
_MOST_TURNS = 32
"""Of a longer run, so many are scored, evenly spaced."""


@dataclass(frozen=True)
class Scoring:
    ks: Sequence[int] = ()
    """Default: the usual ones that the samples allow."""
    ps: Sequence[float] = THRESHOLDS
    turn: TurnChoice = "last"
    weak: frozenset[str] = frozenset()
    """Problems that other runs have shown to be weak."""


_USUAL = Scoring()
_T = TypeVar("_T")


def score(
    summaries: Iterable[SampleSummary], problems: Iterable[str] | None = None, scoring: Scoring = _USUAL
) -> Scores:
    """Scores over `problems` (default: those that appear). A problem with no sample fails."""
    given = list(summaries)
    keys = {summary.problem for summary in given} if problems is None else set(problems)
    given = [summary for summary in given if summary.problem in keys]
    apart = kept_apart(given)
    weak = scoring.weak | {summary.problem for summary in given if summary.weak}
    weak |= {new.problem for old, new in zip(given, apart, strict=True) if old.problem in weak}
    keys = keys - {summary.problem for summary in given} | {summary.problem for summary in apart}
    scoring = replace(scoring, weak=weak & keys)
    samples = _by_problem(apart, keys, scoring)
    scoring = replace(scoring, ks=scoring.ks or k_values(samples.values()))

    def overall(samples: dict[str, list[SampleSummary]], each: dict[str, Tally] | None = None) -> Tally:
        each = each or _each_alone(samples, scoring)
        found = tally(samples, scoring.ks, scoring.ps, scoring.weak)
        add_intervals(found.kernelbench, [each[key].kernelbench for key in samples])
        add_intervals(found.ranked, [each[key].ranked for key in samples])
        return found

    each = _each_alone(samples, scoring)
    suites = _if_several(dict.fromkeys(map(suite_of, samples)))
    turns = _if_several(turn_numbers(apart))
    return Scores(
        **dict(overall(samples, each)),
        problems=each,
        weak_problems=sorted(scoring.weak, key=natural_order),
        suites={
            suite: overall({key: own for key, own in samples.items() if suite_of(key) == suite}, each)
            for suite in suites
        },
        turns={
            turn: overall(_by_problem(up_to_turn(apart, turn), keys, scoring))
            for turn in turns[:: -1 - len(turns) // (_MOST_TURNS + 1)][::-1]
        },
        parts={name: score(part, None, scoring) for name, part in in_parts(given).items()},
    )


def _by_problem(
    summaries: Iterable[SampleSummary], keys: set[str], scoring: Scoring
) -> dict[str, list[SampleSummary]]:
    """Each trajectory as one sample."""
    samples = (counting_turn(turns, scoring.turn) for turns in trajectories(summaries))
    found = grouped(samples, lambda summary: summary.problem)
    return {key: found.get(key, []) for key in sorted(keys, key=natural_order)}


def _each_alone(samples: dict[str, list[SampleSummary]], scoring: Scoring) -> dict[str, Tally]:
    return {key: tally({key: own}, scoring.ks, scoring.ps, scoring.weak) for key, own in samples.items()}


def _if_several(values: Iterable[_T]) -> list[_T]:
    listed = list(values)
    return listed if len(listed) > 1 else []
