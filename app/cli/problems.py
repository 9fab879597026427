"""kerneljudge problems"""

from typing import Annotated

import typer
from rich.console import Console
from rich.markup import escape
from rich.table import Column, Table

from app.batch.terminal import printable, remark
from app.cli.known_problems import added_problems
from app.cli.problems_add import add
from app.cli.problems_check import check
from app.cli.problems_edit import remove, rename
from app.errors import UsageError
from common.settings import Settings
from kerneljudge.request import Size
from problems import MATMULS

command = typer.Typer()
command.command()(add)
command.command()(remove)
command.command()(rename)
command.command()(check)


@command.callback(invoke_without_command=True)
def list_all(
    context: typer.Context, size: Annotated[Size, typer.Option(help="Whose shapes to show.")] = "full"
) -> None:
    """List the problems. Add, remove or rename some, or check references."""
    if context.invoked_subcommand:
        return
    table = Table(
        Column("#", justify="right"),
        "Problem",
        Column("Reference", overflow="fold"),
        Column(f"Inputs at size {size}", overflow="fold"),
        box=None,
        pad_edge=False,
    )
    for problem in MATMULS:
        inputs = ["x".join(map(str, shape)) for shape in problem.input_shapes(size)]
        inputs += [str(problem.scalar)] * (problem.scalar is not None)
        table.add_row(str(problem.number), problem.title, escape(problem.reference), ", ".join(inputs))
    # In a pipe, each problem keeps to one line.
    console = Console(width=None if Console().is_terminal else 200, emoji=False)
    console.print(table)
    try:
        added = added_problems(Settings()).values()
    except UsageError as error:
        remark(str(error))
        return
    if added:
        table = Table("Added", "Problem", "SHA-256", box=None, pad_edge=False)
        for each in added:
            table.add_row(each.key, escape(printable(each.title)), str(each.sha256)[:12])
        console.print("", table)
