"""kerneljudge problems"""

from typing import Annotated

import typer
from rich.console import Console
from rich.markup import escape
from rich.table import Column, Table

from kerneljudge.request import Size
from problems import MATMULS


def command(size: Annotated[Size, typer.Option(help="Whose shapes to show.")] = "full") -> None:
    """List the problems."""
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
    Console(width=None if Console().is_terminal else 200).print(table)
