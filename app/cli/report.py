"""kerneljudge report"""

import json
import sys
from pathlib import Path
from typing import Annotated

import rich.table
import typer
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
from app.report.tables import VIEWS, TextTable, detail_tables, samples_table, successes_table

_PIPED_WIDTH = 160
_SHORTEST_LABEL = 26


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="DIR", help="Folders from `grade --out` or KernelBench, or their files."),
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
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one HTML page.")] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="torch's times for KernelBench's own results.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each run's scores as a line of JSON.")
    ] = False,
) -> None:
    """Score graded runs: compile rate, pass@k, fast_p and the commonest failures."""
    try:
        counted, columns = None if problems is None else parse_selection(problems), by or []
        runs = {run.file.resolve(): run for path in paths for run in read_runs(path, baseline, columns)}
        report = compare_runs(list(runs.values()), counted, columns, turn)
        if html:
            _write_page(html, render_page(report.scores, report.notes, report.more_tables))
    except UsageError as error:
        remark(str(error))
        raise typer.Exit(EXIT_USAGE) from None
    if as_json:
        remark("\n".join(report.notes))
        for name, scores in report.scores.items():
            print(json.dumps({"run": name, **scores.model_dump(mode="json")}))
    else:
        _print(report)
    if html:
        remark(f"Wrote {html}")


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
    runs = report.scores
    for note in report.notes:
        console.print(_text(note))
    summary = [samples_table(runs), *(successes_table(runs, view) for view in VIEWS)]
    for table in (*summary, *detail_tables(runs), *report.more_tables):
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
