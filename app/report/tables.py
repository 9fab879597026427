"""Scores as tables of plain text, which the terminal and the HTML page both show."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from app.batch.selection import short_name, written
from app.report.model import Figure, Geomean, Interval, Rate, Scores, Successes, Tally
from app.report.resampling import Difference, differences
from app.report.scoring import THRESHOLDS
from app.report.summary import UNSCORED
from kerneljudge.result import Verdict
from problems import MATMULS

NamedScores = Mapping[str, Scores]
INTERVALS = "In brackets: 95% intervals, by resampling the problems."
PAIRED = (
    "Paired by problem, on those where both runs have the score. Rates differ by percentage points, and "
    "speedups by a factor. p is two-sided, and is not corrected for the number of scores."
)


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    text_columns: tuple[int, ...] = (0,)
    """The others hold figures, and align right."""
    problems: Sequence[str] = ()
    """The key of each row's problem, in a table of problems."""


@dataclass(frozen=True)
class View:
    name: str
    title: str
    note: str

    def of(self, tally: Tally) -> Successes:
        return getattr(tally, self.name)

    def described(self, runs: NamedScores) -> str:
        sentences = [self.note]
        if weak := written(key for scores in runs.values() for key in scores.weak_problems):
            fate = "are left out" if self.name == "ranked" else "count here"
            sentences.append(f"The weak problems, where no check tells right from wrong, {fate}: {weak}.")
        if any(scores.speedups_vs_fp32 for scores in runs.values()):
            sentences.append("Speedups from before rules version 3 are against torch with TF32 off.")
        return " ".join(sentences)


VIEWS = (
    View("kernelbench", "As KernelBench counts", "Every correct result is a success."),
    View("ranked", "Ranked results only", "A call to torch or cuBLAS is no success."),
)


class Pair(NamedTuple):
    """A run against the first of its report."""

    name: str
    base: str
    by_view: dict[str, dict[str, Difference]]


def with_parts(runs: NamedScores) -> NamedScores:
    """Each run, followed by its sizes, dtypes or modes if it has several."""
    return {
        ", ".join(filter(None, (name, label))): part
        for name, scores in runs.items()
        for label, part in {"": scores, **scores.parts}.items()
    }


def pairs(runs: NamedScores) -> Iterator[Pair]:
    (first, base), *others = runs.items()
    for name, scores in others:
        keys, by_view = [key for key in base.problems if key in scores.problems], {}
        for view in VIEWS:
            shared = [(view.of(base.problems[key]), view.of(scores.problems[key])) for key in keys]
            by_view[view.name] = differences((view.of(base), view.of(scores)), shared)
        if any(by_view.values()):
            yield Pair(name, first, by_view)


def figure_names(runs: NamedScores, view: View) -> list[str]:
    """Those worth a place in a table: with one sample a problem, all samples are the first."""
    columns = [view.of(scores) for scores in runs.values()]
    ks, ps = sorted({k for column in columns for k in column.pass_at_k}), list(columns[0].fast_p)
    several = any(tally.samples > 1 for scores in runs.values() for tally in scores.problems.values())
    kinds = ("", ", all samples") if several else ("",)
    usual = ps == [f"{p:g}" for p in THRESHOLDS]
    best_of = [p for p in ps if float(p) >= 1 or (float(p) > 0 and not usual)]
    return [
        "Correct rate",
        *(f"pass@{k}" for k in ks),
        *(f"fast_{p}{kind}" for p in ps for kind in kinds),
        *(f"Best of {k}: fast_{p}" for k in ks if k > 1 for p in best_of),
        *(f"Geomean speedup{kind}" for kind in kinds),
    ]


def samples_table(runs: NamedScores) -> TextTable:
    def row(label: str, figure: Callable[[Scores], object]) -> list[str]:
        return [label, *(str(figure(scores)) for scores in runs.values())]

    partial = any(scores.ungraded for scores in runs.values())
    rows = [
        row(
            f"Problems with {'results' if partial else 'samples'}",
            lambda s: f"{_attempted(s)}/{len(s.problems)}",
        ),
        row("Scored samples", lambda s: f"{s.scored}/{s.samples + s.ungraded}"),
        row("Compile rate", lambda s: s.compile_rate),
    ]
    rows += [row("Not scored: no result", lambda s: s.ungraded)] if partial else []
    rows += [
        [f"Not scored: {verdict}", *(str(scores.verdicts.get(verdict, 0)) for scores in runs.values())]
        for verdict in UNSCORED
        if any(verdict in scores.verdicts for scores in runs.values())
    ]
    if any(scores.further_trial_failures for scores in runs.values()):
        rows.append(row("Wrong only in further trials", lambda s: s.further_trial_failures))
    only_built = any(Verdict.COMPILED in scores.verdicts for scores in runs.values())
    note = "Samples that were built and not run count in the compile rate alone." if only_built else ""
    return TextTable("Samples", ["", *runs], rows, note)


def successes_table(runs: NamedScores, view: View) -> TextTable:
    columns = [view.of(scores).figures() for scores in runs.values()]
    rows = [[name, *(_figure(column.get(name)) for column in columns)] for name in figure_names(runs, view)]
    note = f"{view.described(runs)} fast_p and the geomean look at each problem's first sample. {INTERVALS}"
    return TextTable(view.title, ["", *runs], rows, note)


def _overview(title: str, tallies: Mapping[str, Tally], note: str) -> TextTable:
    """A few figures of each suite or turn."""

    def row(tally: Tally) -> list[Figure]:
        chosen = (tally.kernelbench.mean_fast_p[p], tally.ranked.correct, tally.ranked.mean_fast_p[p])
        return [tally.compile_rate, tally.kernelbench.correct, *chosen]

    ps = [p for tally in tallies.values() for p in tally.ranked.fast_p]
    p = min(ps, key=lambda p: abs(float(p) - 1), default="1")
    header = ["", "Compile rate", "Correct rate", f"fast_{p}", "Ranked rate", f"Ranked fast_{p}"]
    rows = [[name, *map(_figure, row(tally))] for name, tally in tallies.items()]
    return TextTable(title, header, rows, f"fast_{p} is over all samples. {note}")


def suites_table(runs: NamedScores) -> TextTable:
    suites = {f"{name}: {suite}": each for name, run in runs.items() for suite, each in run.suites.items()}
    return _overview("By suite", suites, "For all of each one's scores, give `report` --by level.")


def turns_table(runs: NamedScores) -> TextTable:
    turns = {f"{name}: turn {turn}": each for name, run in runs.items() for turn, each in run.turns.items()}
    return _overview("After each turn", turns, "A trajectory that ended sooner counts as it ended.")


def paired_table(runs: NamedScores, pair: Pair, view: View) -> TextTable:
    found, rows = pair.by_view[view.name], []
    for name in figure_names(runs, view):
        if each := found.get(name):
            level, change = (_times, _times) if each.is_ratio else ("{:.1%}".format, _points)
            cells = (
                level(each.base),
                level(each.other),
                change(each.value) + _brackets(each.interval, change),
            )
            rows.append([name, str(each.problems), *cells, f"{each.p_value:.2g}"])
    header = ["", "Problems", pair.base, pair.name, "Difference", "p"]
    return TextTable(f"{view.title}: {pair.name} against {pair.base}", header, rows, PAIRED)


def problems_table(name: str, scores: Scores) -> TextTable:
    titles = {f"level1/{problem.number}": problem.title for problem in MATMULS}
    k = max(scores.kernelbench.pass_at_k)
    header = ["Problem", "Compiled", "Correct", "Ranked", f"pass@{k}", "Geomean", "Best"]
    rows = []
    for key, tally in scores.problems.items():
        correct, ranked = tally.kernelbench, tally.ranked
        chance = correct.pass_at_k[k].value
        rows.append(
            [
                f"{short_name(key):>2} {titles.get(key, '')}".rstrip(),
                _counts(tally.compile_rate),
                _counts(correct.correct),
                "weak" if key in scores.weak_problems else _counts(ranked.correct),
                "-" if chance is None else f"{chance:.0%}",
                _times(correct.geomean_speedup_all.value),
                _times(ranked.best_speedup),
            ]
        )
    note = "Speedups: the geomean of the correct samples, and the best ranked one."
    return TextTable(f"By problem: {name}", header, rows, note, problems=list(scores.problems))


def causes_table(name: str, scores: Scores) -> TextTable:
    failures = scores.scored - scores.kernelbench.correct.count
    rows = []
    for cause in scores.causes:
        where = [
            key
            for key, tally in scores.problems.items()
            if any((c.verdict, c.cause) == (cause.verdict, cause.cause) for c in tally.causes)
        ]
        rows.append([f"{cause.count}/{failures}", cause.verdict, cause.cause, written(where)])
    header = ["Failures", "Verdict", "Cause", "Mostly in problems"]
    return TextTable(f"Commonest failures: {name}", header, rows, text_columns=(1, 2, 3))


def detail_tables(runs: NamedScores) -> list[TextTable]:
    tables = [suites_table(runs), turns_table(runs)]
    tables += [paired_table(runs, pair, view) for pair in pairs(runs) for view in VIEWS]
    tables += [make(name, scores) for name, scores in runs.items() for make in (problems_table, causes_table)]
    return [table for table in tables if table.rows]


def _attempted(scores: Scores) -> int:
    return sum(tally.samples > 0 for tally in scores.problems.values())


def _times(speedup: float | None) -> str:
    return "-" if speedup is None else f"{speedup:.3g}x"


def _points(share: float) -> str:
    return f"{100 * share:+.1f}"


def _counts(rate: Rate) -> str:
    return f"{rate.count}/{rate.total}" if rate.total else "-"


def _brackets(interval: Interval | None, write: Callable[[float], str]) -> str:
    return f" [{write(interval[0])}, {write(interval[1])}]" if interval else ""


def _figure(figure: Figure | None) -> str:
    if figure is None or figure.value is None:
        return "-"
    if isinstance(figure, Geomean):
        return f"{_times(figure.value)} of {figure.of}" + _brackets(figure.interval, "{:.3g}".format)
    text = str(figure) if isinstance(figure, Rate) else f"{figure.value:.1%} of {figure.of}"
    return text + _brackets(figure.interval, lambda share: f"{100 * share:.0f}")
