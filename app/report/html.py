"""Scores as HTML. The fragment has no inline style or script, so it suits a strict security policy."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from app.report.plot import Axis, Plot
from app.report.tables import (
    VIEWS,
    NamedScores,
    TextTable,
    View,
    detail_tables,
    samples_table,
    successes_table,
    with_parts,
)

SCORES_CSS = Path(__file__).with_name("scores.css")
PAGE_MARK = Markup("""<meta name="generator" content="kerneljudge">""")
"""Tells a page that we wrote, and may write again, from any other file."""


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("app.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def fast_p_chart(runs: NamedScores, view: View) -> Plot:
    counted = {name: view.of(scores) for name, scores in runs.items()}
    totals = {name: max(rate.total for rate in each.fast_p.values()) for name, each in counted.items()}
    return fast_p_curves(view.title, {name: (counted[name].first_speedups, totals[name]) for name in runs})


def fast_p_curves(title: str, curves: Mapping[str, tuple[Sequence[float], int]]) -> Plot:
    """Each curve is its speedups in rising order, and the number of problems.

    Every chart has the same axes, so that they compare, and one outlier does not squeeze the rest.
    """
    plot = Plot(
        f"fast_p curves: {title}",
        Axis(
            "fast_p: share of problems with a speedup above p", 0, 2, {n / 2: f"{n / 2:g}" for n in range(5)}
        ),
        Axis("", 0, 1, {n / 4: f"{n / 4:.0%}" for n in range(5)}),
    )
    plot.line([(1, 0), (1, 1)], "parity")
    for number, (name, (speedups, total)) in enumerate(curves.items()):
        if total:
            edges = [0, *(speedup for speedup in speedups if speedup <= plot.x.high), plot.x.high]
            steps = [(p, (len(speedups) - n) / total) for n, step in enumerate(pairwise(edges)) for p in step]
            plot.legend[name] = f"curve run-{number % 6}"
            plot.line(steps, plot.legend[name])
    return plot


def turns_chart(runs: NamedScores, view: View) -> Plot | None:
    """The correct rate after each turn, with its interval."""
    turns = sorted({turn for scores in runs.values() for turn in scores.turns})
    if not turns:
        return None
    ticks = {float(turn): str(turn) for turn in turns[:: 1 + len(turns) // 12]}
    plot = Plot(
        f"Correct rate after each turn: {view.title}",
        Axis("Correct rate after each turn", turns[0] - 0.25, turns[-1] + 0.25, ticks),
        Axis("", 0, 1, {n / 4: f"{n / 4:.0%}" for n in range(5)}),
    )
    for number, (name, scores) in enumerate(runs.items()):
        rates = {turn: view.of(tally).correct for turn, tally in scores.turns.items()}
        if points := [(turn, rate.value) for turn, rate in rates.items() if rate.value is not None]:
            plot.legend[name] = f"curve run-{number % 6}"
            plot.line(points, plot.legend[name])
        for turn, rate in rates.items():
            if rate.interval:
                beside = turn + 0.2 * (number - (len(runs) - 1) / 2) / len(runs)
                plot.line([(beside, end) for end in rate.interval], f"interval run-{number % 6}")
    return plot


def render_scores(
    runs: NamedScores, more: Sequence[TextTable] = (), problem_cell: Callable[[str], Markup] | None = None
) -> Markup:
    """Tables and curves for named runs, side by side. The page supplies SCORES_CSS.

    `problem_cell` writes a problem, given its key, in the tables of problems.
    """
    columns = with_parts(runs)
    views = [
        (successes_table(columns, view), [fast_p_chart(columns, view), turns_chart(columns, view)])
        for view in VIEWS
    ]
    fragment = _templates().get_template("scores.html")
    return Markup(
        fragment.render(
            names=list(columns),
            samples=samples_table(columns),
            views=views,
            details=[*detail_tables(runs), *more],
            problem_cell=problem_cell,
        )
    )


def render_page(runs: NamedScores, notes: Sequence[str], more: Sequence[TextTable] = ()) -> str:
    """The same as one file that needs nothing else."""
    page = _templates().get_template("page.html")
    return page.render(
        names=list(runs),
        mark=PAGE_MARK,
        notes=notes,
        css=Markup(SCORES_CSS.read_text()),
        scores=render_scores(runs, more),
    )
