"""Compile rate, correct rate, pass@k, fast_p and mean speedups, as KernelBench defines them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from math import prod
from statistics import fmean, geometric_mean

from app.batch.selection import natural_order
from app.report.grouping import kept_apart
from app.report.model import Cause, Mean, Rate, Scores, Successes, Tally
from app.report.summary import SampleSummary
from kerneljudge.result import Verdict

THRESHOLDS = (0, 0.5, 0.8, 1, 1.5, 2)
_USUAL_K = (1, 5, 10, 100)
_CAUSES = 8

_Groups = Sequence[Sequence[SampleSummary]]
"""The summaries of each problem that counts; none for a problem that the run lacks."""


def score(summaries: Iterable[SampleSummary], problems: Iterable[str] | None = None) -> Scores:
    """Scores over `problems` (default: those that appear). A problem with no sample fails."""
    found: defaultdict[str, list[SampleSummary]] = defaultdict(list)
    for summary in kept_apart(list(summaries)):
        found[summary.problem].append(summary)
    first = min((summary.sample for group in found.values() for summary in group), default=0)
    keys = sorted(set(found if problems is None else problems), key=natural_order)
    groups = {key: found[key] for key in keys}
    ks = k_values(max((len(_scored(group)) for group in groups.values()), default=0))
    return Scores(
        **dict(_tally(list(groups.values()), first, ks)),
        first_sample=first,
        problems={key: _tally([group], first, ks) for key, group in groups.items()},
    )


def k_values(samples: int) -> list[int]:
    """The usual values of k that this many samples allow, and the number itself."""
    return sorted({1, *(k for k in _USUAL_K if k <= samples), max(samples, 1)})


def pass_at_k(samples: int, successes: int, k: int) -> float:
    """1 - C(n-c, k) / C(n, k), as a product so that it needs no huge integers."""
    if samples - successes < k:
        return float(successes > 0)
    return 1 - prod((samples - successes - drawn) / (samples - drawn) for drawn in range(k))


def _scored(group: Iterable[SampleSummary]) -> list[SampleSummary]:
    return [summary for summary in group if summary.scored]


def _tally(groups: _Groups, first: int, ks: list[int]) -> Tally:
    everything = [summary for group in groups for summary in group if summary.verdict]
    scored = _scored(everything)
    verdicts = Counter(summary.verdict for summary in everything)
    causes = Counter((summary.verdict, summary.cause) for summary in scored if not summary.correct)
    commonest = sorted(causes.items(), key=lambda entry: (-entry[1], entry[0]))[:_CAUSES]
    built = [summary for summary in everything if summary.verdict != Verdict.INTERNAL_ERROR]
    rankable = groups if all(summary.ranked is not None for summary in scored) else []
    return Tally(
        samples=len(everything),
        ungraded=sum(map(len, groups)) - len(everything),
        scored=len(scored),
        verdicts={verdict: verdicts[verdict] for verdict in Verdict if verdicts[verdict]},
        compile_rate=Rate(count=sum(summary.compiled for summary in built), total=len(built)),
        kernelbench=_successes(groups, first, ks, lambda summary: summary.correct),
        ranked=_successes(rankable, first, ks, lambda summary: summary.correct and bool(summary.ranked)),
        causes=[Cause(verdict=verdict, cause=cause, count=count) for (verdict, cause), count in commonest],
    )


def _successes(
    groups: _Groups, first: int, ks: list[int], succeeds: Callable[[SampleSummary], bool]
) -> Successes:
    winners = [[summary for summary in group if succeeds(summary)] for group in groups]
    counts = [(len(_scored(group)), len(won)) for group, won in zip(groups, winners, strict=True) if group]
    missing = [0.0] * (len(groups) - len(counts))
    speedups = [summary.speedup for won in winners for summary in won if summary.speedup]
    firsts = [next((summary for summary in group if summary.sample == first), None) for group in groups]
    judged = sum(summary is None or summary.scored for summary in firsts)
    first_winners = [summary for summary in firsts if summary and succeeds(summary)]
    first_speedups = sorted(summary.speedup for summary in first_winners if summary.speedup)
    if len(first_speedups) < len(first_winners):
        judged, first_speedups = 0, []  # Without every speedup, fast_p is unknown, not low.
    attempted = [won for group, won in zip(groups, winners, strict=True) if group]

    def chance(k: int, successes: list[int]) -> Mean:
        drawn = [pass_at_k(n, c, k) for (n, _), c in zip(counts, successes, strict=True) if n >= k]
        return _mean(fmean, drawn + missing)

    faster = {f"{p:g}": [sum((s.speedup or 0) > p for s in won) for won in attempted] for p in THRESHOLDS}
    all_timed = len(speedups) == sum(map(len, winners))
    return Successes(
        correct=Rate(count=sum(c for _, c in counts), total=sum(n for n, _ in counts)),
        pass_at_k={k: chance(k, [c for _, c in counts]) for k in ks},
        fast_p={f"{p:g}": Rate(count=sum(s > p for s in first_speedups), total=judged) for p in THRESHOLDS},
        best_of_k_fast_p={k: {p: chance(k, faster[p]) for p in faster} for k in ks if k > 1 and all_timed},
        geomean_speedup=_mean(geometric_mean, first_speedups),
        geomean_speedup_all=_mean(geometric_mean, speedups),
        best_speedup=max(speedups, default=None),
        first_speedups=first_speedups,
    )


def _mean(average: Callable[[list[float]], float], values: list[float]) -> Mean:
    return Mean(value=average(values) if values else None, of=len(values))
