"""Scores as tables of plain text, which the terminal and the HTML page both show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from app.batch.selection import short_name, written
from app.report.model import Mean, Scores, Successes, Tally
from app.report.summary import UNSCORED
from kerneljudge.result import Verdict
from problems import MATMULS

NamedScores = Mapping[str, Scores]
_BEST_OF_K_THRESHOLDS = ("1", "1.5", "2")


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    text_columns: tuple[int, ...] = (0,)
    """The others hold figures, and align right."""


@dataclass(frozen=True)
class View:
    title: str
    note: str
    of: Callable[[Tally], Successes]


VIEWS = (
    View("As KernelBench counts", "Every correct result is a success.", lambda tally: tally.kernelbench),
    View("Ranked results only", "A call to torch or cuBLAS is no success.", lambda tally: tally.ranked),
)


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
    only_built = any(Verdict.COMPILED in scores.verdicts for scores in runs.values())
    note = "Samples that were built and not run count in the compile rate alone." if only_built else ""
    return TextTable("Samples", ["", *runs], rows, note)


def successes_table(runs: NamedScores, view: View) -> TextTable:
    columns = [view.of(scores) for scores in runs.values()]
    rows = [["Correct rate", *(str(column.correct) for column in columns)]]
    for k in sorted({k for column in columns for k in column.pass_at_k}):
        rows.append([f"pass@{k}", *(_chance(column.pass_at_k.get(k)) for column in columns)])
    for p in columns[0].fast_p:
        rows.append([f"fast_{p}", *(str(column.fast_p[p]) for column in columns)])
    for k in sorted({k for column in columns for k in column.best_of_k_fast_p}):
        for p in _BEST_OF_K_THRESHOLDS:
            chances = (column.best_of_k_fast_p.get(k, {}).get(p) for column in columns)
            rows.append([f"Best of {k}: fast_{p}", *map(_chance, chances)])
    rows.append(["Geomean speedup", *(_speedup(column.geomean_speedup) for column in columns)])
    if any(column.geomean_speedup_all.of != column.geomean_speedup.of for column in columns):
        rows.append(["  over all samples", *(_speedup(column.geomean_speedup_all) for column in columns)])
    first = " or ".join(map(str, sorted({scores.first_sample for scores in runs.values()})))
    note = f"{view.note} fast_p and the geomean look at sample {first} of each problem."
    return TextTable(view.title, ["", *runs], rows, note)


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
                *(
                    f"{r.count}/{r.total}" if r.total else "-"
                    for r in (tally.compile_rate, correct.correct, ranked.correct)
                ),
                "-" if chance is None else f"{chance:.0%}",
                _times(correct.geomean_speedup_all.value),
                _times(ranked.best_speedup),
            ]
        )
    note = (
        "Speedups against torch with TF32 off: the geomean of the correct samples, and the best ranked one."
    )
    return TextTable(f"By problem: {name}", header, rows, note)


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
    tables = [make(name, scores) for name, scores in runs.items() for make in (problems_table, causes_table)]
    return [table for table in tables if table.rows]


def _attempted(scores: Scores) -> int:
    return sum(tally.samples > 0 for tally in scores.problems.values())


def _times(speedup: float | None) -> str:
    return "-" if speedup is None else f"{speedup:.3g}x"


def _speedup(mean: Mean) -> str:
    return f"{_times(mean.value)} of {mean.of}" if mean.of else "-"


def _chance(mean: Mean | None) -> str:
    return "-" if mean is None or mean.value is None else f"{mean.value:.1%} of {mean.of}"
