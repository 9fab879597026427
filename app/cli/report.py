"""kerneljudge report"""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Literal

import rich.table
import typer
from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.text import Text

from app.batch.selection import parse_selection
from app.batch.session import EXIT_USAGE
from app.batch.terminal import printable, remark
from app.errors import UsageError, describe
from app.report.comparison import Comparison, compare_runs
from app.report.finding_runs import read_runs
from app.report.grouping import TurnChoice
from app.report.html import PAGE_MARK, render_page
from app.report.markup import as_latex, as_markdown
from app.report.paper import PAPER_THRESHOLDS, caveats, csv_lines, paper_tables
from app.report.scoring import THRESHOLDS, Scoring
from app.report.tables import (
    VIEWS,
    NamedScores,
    TextTable,
    detail_tables,
    pairs,
    samples_table,
    successes_table,
    with_parts,
)

_PIPED_WIDTH = 200
_SHORTEST_LABEL = 28
_K, _P = r"[1-9][0-9]{0,5}", r"[0-9]{1,3}(\.[0-9]{0,3})?|\.[0-9]{1,3}"
_MOST_VALUES = 12


def command(
    places: Annotated[
        list[str],
        typer.Argument(
            metavar="DIR",
            help="Folders from --out or KernelBench, their files, or a batch's address.",
        ),
    ],
    problems: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Those that count, as 1-6,9 or level2. Default: those in any run."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Score each value apart: level, turn, or any column of the rows."
        ),
    ] = None,
    turn: Annotated[TurnChoice, typer.Option(help="The turn that a trajectory counts by.")] = "last",
    k: Annotated[str | None, typer.Option("--k", metavar="LIST", help="Those of pass@k, as 1,4.")] = None,
    p: Annotated[str | None, typer.Option("--p", metavar="LIST", help="Those of fast_p, as 0,1,2.")] = None,
    form: Annotated[
        Literal["text", "markdown", "latex", "csv"], typer.Option("--format", help="What to print.")
    ] = "text",
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one HTML page.")] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="torch's times for KernelBench's own results.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each run's scores as a line of JSON.")
    ] = False,
) -> None:
    """Score runs: pass@k and fast_p with intervals, by turn and suite, and the commonest failures."""
    try:
        if as_json and form != "text":
            raise UsageError("Give --json or --format, not both.")
        usual_ps = PAPER_THRESHOLDS if form in ("markdown", "latex") else THRESHOLDS
        ks = _numbers("--k", k, _K, "whole numbers from 1, such as 1,4")
        ps = _numbers("--p", p, _P, "speedups from 0, such as 0,1,1.5")
        scoring = Scoring([int(each) for each in ks], ps or usual_ps, turn)
        counted, columns = None if problems is None else parse_selection(problems), by or []
        found = (run for place in places for run in read_runs(place, baseline, columns))
        runs = {run.source if run.folder is None else Path(run.source).resolve(): run for run in found}
        report = compare_runs(list(runs.values()), counted, columns, scoring)
        if html:
            _write_page(html, render_page(report.scores, report.notes, report.more_tables))
    except UsageError as error:
        remark(str(error))
        raise typer.Exit(EXIT_USAGE) from None
    if as_json:
        remark("\n".join(report.notes))
        _print_json(report.scores)
    elif form == "csv":
        remark("\n".join([*report.notes, *caveats(report.scores)]))
        sys.stdout.buffer.writelines(csv_lines(report.scores))
    elif form == "text":
        _print(report)
    else:
        write = as_markdown if form == "markdown" else as_latex
        print(printable(write(paper_tables(report.scores), [*report.notes, *caveats(report.scores)])))
    if html:
        remark(f"Wrote {html}")


def _numbers(option: str, text: str | None, pattern: str, wanted: str) -> list[float]:
    parts = [] if text is None else [part.strip() for part in text.split(",")]
    if len(parts) > _MOST_VALUES or not all(re.fullmatch(pattern, part) for part in parts):
        raise UsageError(f"{option} {text}: write up to {_MOST_VALUES} {wanted}.")
    return sorted(set(map(float, parts)))


def _print_json(runs: NamedScores) -> None:
    paired = {pair.name: {"paired": {"against": pair.base, **pair.by_view}} for pair in pairs(runs)}
    for name, scores in with_parts(runs).items():
        line = {"run": name, **scores.model_dump(mode="json"), **paired.get(name, {})}
        print(json.dumps(to_jsonable_python(line)))


def _write_page(path: Path, page: str) -> None:
    try:
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as existing:
                if PAGE_MARK.encode() not in existing.read(1024):
                    raise UsageError(f"{path} exists and is not a kerneljudge report. Choose another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise UsageError(f"--html {path}: {describe(error)}.") from None


def _print(report: Comparison) -> None:
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    runs = with_parts(report.scores)
    for note in report.notes:
        console.print(_text(note))
    summary = [samples_table(runs), *(successes_table(runs, view) for view in VIEWS)]
    for table in (*summary, *detail_tables(report.scores), *report.more_tables):
        console.print()
        console.print(_text(table.title), style="bold")
        if table.rows:
            console.print(_drawn(table, console.width))
        if table.note:
            console.print(_text(table.note), style="dim")


def _drawn(table: TextTable, width: int) -> rich.table.Table:
    drawn = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, heading in enumerate(table.header):
        drawn.add_column(
            _text(heading), justify="left" if column in table.text_columns else "right", overflow="fold"
        )
    # A long label is clipped, where wrapping it would tear the rows of figures apart.
    widths = [max(map(len, column)) + 2 for column in zip(table.header, *table.rows, strict=True)]
    room = max(width - sum(widths[1:]), _SHORTEST_LABEL)
    for label, *cells in table.rows:
        (clipped := _text(label)).truncate(room, overflow="ellipsis")
        drawn.add_row(clipped, *map(_text, cells))
    return drawn


def _text(text: str) -> Text:
    return Text(printable(str(text)))
