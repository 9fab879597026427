"""Compile rate, correct rate, pass@k, fast_p and mean speedups of a set of problems."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from math import prod
from statistics import fmean, geometric_mean

from app.report.model import Cause, Geomean, Mean, Rate, Successes, Tally
from app.report.summary import SampleSummary
from kerneljudge.result import FURTHER_TRIALS, Verdict

_USUAL_K = (1, 5, 10, 100)
_CAUSES = 8

_Samples = Sequence[SampleSummary]
"""Those of one problem; none for a problem that the run lacks."""


def k_values(problems: Iterable[_Samples]) -> list[int]:
    """The usual values of k that the number of samples allows, and that number itself."""
    most = max((len(_scored(samples)) for samples in problems), default=0)
    return sorted({1, *(k for k in _USUAL_K if k <= most), max(most, 1)})


def pass_at_k(samples: int, successes: int, k: int) -> float:
    """1 - C(n-c, k) / C(n, k), as a product so that it needs no huge integers."""
    if samples - successes < k or not successes:
        return float(successes > 0)
    return 1 - prod((samples - successes - drawn) / (samples - drawn) for drawn in range(k))


def tally(
    problems: Mapping[str, _Samples], ks: Sequence[int], ps: Sequence[float], weak: Container[str] = ()
) -> Tally:
    given = [summary for samples in problems.values() for summary in samples]
    graded, scored = [summary for summary in given if summary.verdict], _scored(given)
    verdicts = Counter(summary.verdict for summary in graded)
    causes = Counter((summary.verdict, summary.cause) for summary in scored if not summary.correct)
    commonest = sorted(causes.items(), key=lambda entry: (-entry[1], entry[0]))[:_CAUSES]
    built = [summary for summary in graded if summary.verdict != Verdict.INTERNAL_ERROR]
    tells_ranked = all(summary.ranked is not None for summary in scored)
    rankable = [samples for key, samples in problems.items() if tells_ranked and key not in weak]
    return Tally(
        samples=len(graded),
        ungraded=len(given) - len(graded),
        scored=len(scored),
        first_sample=min((summary.sample for summary in given), default=0),
        verdicts={verdict: verdicts[verdict] for verdict in Verdict if verdicts[verdict]},
        further_trial_failures=sum(summary.failed_trial in FURTHER_TRIALS for summary in scored),
        speedups_vs_fp32=sum(summary.speedup_is_vs_fp32 for summary in scored),
        compile_rate=Rate(count=sum(summary.compiled for summary in built), total=len(built)),
        kernelbench=_successes(list(problems.values()), ks, ps, lambda summary: summary.correct),
        ranked=_successes(rankable, ks, ps, lambda summary: summary.correct and bool(summary.ranked)),
        causes=[Cause(verdict=verdict, cause=cause, count=count) for (verdict, cause), count in commonest],
    )


def _scored(samples: Iterable[SampleSummary]) -> list[SampleSummary]:
    return [summary for summary in samples if summary.scored]


def _successes(
    problems: Sequence[_Samples],
    ks: Sequence[int],
    ps: Sequence[float],
    succeeds: Callable[[SampleSummary], bool],
) -> Successes:
    attempted = [samples for samples in problems if samples]
    missing = len(problems) - len(attempted)
    sizes = [len(_scored(samples)) for samples in attempted]
    winners = [[summary for summary in samples if succeeds(summary)] for samples in attempted]
    wins = list(map(len, winners))
    speedups = [summary.speedup for won in winners for summary in won if summary.speedup]
    firsts = [min(samples, key=lambda summary: summary.sample) for samples in attempted]
    first_speedups = sorted(summary.speedup for summary in firsts if succeeds(summary) and summary.speedup)
    # Without every speedup, fast_p is unknown, not low.
    judged, all_timed = len(_scored(firsts)) + missing, len(speedups) == sum(wins)
    if len(first_speedups) < sum(map(succeeds, firsts)):
        judged, first_speedups = 0, []

    def chance(k: int, successes: list[int]) -> Mean:
        drawn = [pass_at_k(n, c, k) for n, c in zip(sizes, successes, strict=True) if n >= k]
        drawn += (
            [0] * missing if drawn or not any(sizes) else []
        )  # A k past every sample has no score, not 0.
        return Mean(value=fmean(drawn) if drawn else None, of=len(drawn))

    faster = {f"{p:g}": [sum((each.speedup or 0) > p for each in won) for won in winners] for p in ps}
    return Successes(
        correct=Rate(count=sum(wins), total=sum(sizes)),
        pass_at_k={k: chance(k, wins) for k in ks},
        fast_p={f"{p:g}": Rate(count=sum(s > p for s in first_speedups), total=judged) for p in ps},
        mean_fast_p={p: chance(1, faster[p]) if all_timed else Mean(value=None, of=0) for p in faster},
        best_of_k_fast_p={k: {p: chance(k, faster[p]) for p in faster} for k in ks if k > 1 and all_timed},
        geomean_speedup=_geomean(first_speedups),
        geomean_speedup_all=_geomean(speedups),
        best_speedup=max(speedups, default=None),
        first_speedups=first_speedups,
    )


def _geomean(speedups: list[float]) -> Geomean:
    return Geomean(value=geometric_mean(speedups) if speedups else None, of=len(speedups))
