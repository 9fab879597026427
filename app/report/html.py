"""Scores as HTML. The fragment has no inline style or script, so it suits a strict security policy."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from app.report import curves
from app.report.tables import VIEWS, NamedScores, TextTable, detail_tables, samples_table, successes_table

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


def render_scores(runs: NamedScores, more: Sequence[TextTable] = ()) -> Markup:
    """Tables and fast_p curves for named runs, side by side. The page supplies SCORES_CSS."""
    views = [
        (successes_table(runs, view), curves.fast_p_chart([view.of(scores) for scores in runs.values()]))
        for view in VIEWS
    ]
    fragment = _templates().get_template("scores.html")
    details = [*detail_tables(runs), *more]
    return Markup(
        fragment.render(
            names=list(runs), samples=samples_table(runs), views=views, details=details, at=curves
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
