"""Scores as a paper has them: a row for each run, suite and turn, and a column for each score."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from app.csv_cells import csv_cells
from app.report.model import Figure, Geomean, Interval, Tally
from app.report.tables import PAIRED, VIEWS, NamedScores, Pair, View, figure_names, pairs, with_parts

PAPER_THRESHOLDS = (1, 2)
"""Fewer than on a screen, so that a table fits a page."""
_CSV_COLUMNS = ("run", "against", "suite", "turn", "success", "score", "value", "low", "high", "of", "p")


class Estimate(NamedTuple):
    value: float
    interval: Interval | None
    is_speedup: bool
    """Otherwise it is a share, and is written in percent."""
    is_difference: bool = False


Cell = str | Estimate | None


@dataclass(frozen=True)
class PaperTable:
    title: str
    caption: str
    header: list[list[str]]
    """Each column's heading, as lines."""
    rows: list[list[Cell]]


def paper_tables(runs: NamedScores) -> list[PaperTable]:
    columns, paired = with_parts(runs), list(pairs(runs))
    overall = {
        ", ".join(filter(None, (name, suite))): tally
        for name, scores in columns.items()
        for suite, tally in {"": scores, **scores.suites}.items()
    }
    turns = {f"{name}, turn {n}": each for name, run in columns.items() for n, each in run.turns.items()}
    tables = []
    for view in VIEWS:
        tables += [_scores_table(view.title, columns, overall, view)]
        tables += [_scores_table(f"{view.title}, after each turn", columns, turns, view)]
        tables += [_paired_table(runs, pair, view) for pair in paired]
    return [table for table in tables if table.rows]


def caveats(runs: NamedScores) -> Iterator[str]:
    """What the table of samples says on a screen, and a paper must not miss."""
    for name, scores in runs.items():
        total = scores.samples + scores.ungraded
        if unscored := total - scores.scored:
            yield (
                f"{name}: {unscored} of {total} samples are not scored. "
                "pass@k leaves out a problem with fewer than k that are."
            )
        if further := scores.further_trial_failures:
            yield f"{name}: {further} of {total} samples are wrong only in trials that KernelBench lacks."


def _names(runs: NamedScores, view: View) -> list[str]:
    """Best of k only for the largest k. The correct rate is much the same as pass@1."""
    k = max(k for scores in runs.values() for k in view.of(scores).pass_at_k)
    names = figure_names(runs, view)[1:]
    return [name for name in names if not name.startswith("Best of") or name.startswith(f"Best of {k}:")]


def _heading(name: str, names: list[str]) -> list[str]:
    if name.startswith("Best of"):
        return name.lower().split(": ")[::-1]
    lines = name.replace("Geomean speedup", "Speedup").split(", all samples")[:1]
    return lines + ["mean"] * name.endswith("all samples") + ["first"] * (f"{name}, all samples" in names)


def _scores_table(title: str, runs: NamedScores, tallies: Mapping[str, Tally], view: View) -> PaperTable:
    names = _names(runs, view)
    rows: list[list[Cell]] = []
    for label, tally in tallies.items():
        successes = view.of(tally)
        figures = successes.figures()
        estimates = [
            Estimate(each.value, each.interval, isinstance(each, Geomean))
            if each and each.value is not None
            else None
            for each in map(figures.get, names)
        ]
        if any(estimates):
            means = (*successes.pass_at_k.values(), *successes.mean_fast_p.values())
            rows.append([label, str(max(each.of for each in means)), *estimates])
    caption = (
        f"{view.described(runs)} Rates are in percent, with 95% intervals by resampling the problems. "
        "Speedup is the geometric mean over successes."
    )
    if any(name.endswith("all samples") for name in names):
        caption += " First is each problem's first sample, as in KernelBench, and mean is over all samples."
    return PaperTable(title, caption, [["Run"], ["Problems"], *(_heading(n, names) for n in names)], rows)


def _paired_table(runs: NamedScores, pair: Pair, view: View) -> PaperTable:
    found = pair.by_view[view.name]
    rows: list[list[Cell]] = [
        [
            name,
            str(each.problems),
            Estimate(each.base, None, each.is_ratio),
            Estimate(each.other, None, each.is_ratio),
            Estimate(each.value, each.interval, each.is_ratio, is_difference=not each.is_ratio),
            f"{each.p_value:.2g}",
        ]
        for name in _names(runs, view)
        if (each := found.get(name))
    ]
    header = [[heading] for heading in ("Score", "Problems", pair.base, pair.name, "Difference", "p")]
    title = f"{view.title}: {pair.name} against {pair.base}"
    return PaperTable(title, f"{PAIRED} Intervals are 95%.", header, rows)


def csv_lines(runs: NamedScores) -> Iterator[bytes]:
    """One figure a line, unrounded, for plotting."""
    yield csv_cells(_CSV_COLUMNS)
    for name, scores in with_parts(runs).items():
        places: dict[tuple[str, int | str], Tally] = {("", ""): scores}
        places |= {(suite, ""): tally for suite, tally in scores.suites.items()}
        places |= {("", turn): tally for turn, tally in scores.turns.items()}
        for place, tally in places.items():
            views: dict[str, dict[str, Figure]] = {"": {"Compile rate": tally.compile_rate}}
            views |= {view.name: view.of(tally).figures() for view in VIEWS}
            for view, figures in views.items():
                for label, each in figures.items():
                    if each.value is not None:
                        ends = each.interval or ("", "")
                        yield csv_cells((name, "", *place, view, label, each.value, *ends, each.of, ""))
    for pair in pairs(runs):
        for view, found in pair.by_view.items():
            for label, one in found.items():
                numbers = (one.value, *(one.interval or ("", "")), one.problems, one.p_value)
                yield csv_cells((pair.name, pair.base, "", "", view, label, *numbers))
