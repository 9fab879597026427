"""A paper's tables in Markdown and in LaTeX. A run's name stays text in both."""

import re
from collections.abc import Sequence

from app.report.paper import Cell, Estimate, PaperTable

_MARKDOWN_MARKS = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_MARKS = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # After \\, these would start its argument.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
# Shrinks a table that is wider than the text, and leaves any other as it is.
_FITTED = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def as_markdown(tables: Sequence[PaperTable], notes: Sequence[str]) -> str:
    blocks = []
    for table in tables:
        header = [_markdown(", ".join(lines)) for lines in table.header]
        rule = [":--", *["--:"] * (len(header) - 1)]
        rows = (header, rule, *(map(_markdown_cell, row) for row in table.rows))
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        blocks += [f"### {_markdown(table.title)}", grid, _markdown(table.caption)]
    return "\n\n".join([*blocks, "### Notes", "\n".join(f"- {_markdown(note)}" for note in notes)])


def as_latex(tables: Sequence[PaperTable], notes: Sequence[str]) -> str:
    comments = [r"Needs \usepackage{booktabs,graphicx}.", *notes]
    blocks = ["\n".join(f"% {_one_line(comment)}" for comment in comments)]
    for table in tables:
        depth = max(map(len, table.header))
        header = zip(*([*lines, *[""] * (depth - len(lines))] for lines in table.header), strict=True)
        lines = [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{_latex(table.title)}. {_latex(table.caption)}}}",
            r"\smallskip",
            r"\renewcommand{\arraystretch}{1.25}",
            _FITTED,
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            r"\toprule",
            *map(_latex_row, header),
            r"\midrule",
            *map(_latex_row, table.rows),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def _number(value: float, like: Estimate) -> str:
    sign = "+" if like.is_difference else ""
    if like.is_speedup:
        return f"{value:{sign}.{2 if like.value >= 0.1 else 4}f}"
    return f"{100 * value:{sign}.1f}"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _markdown(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", _one_line(text))


def _markdown_cell(cell: Cell) -> str:
    if not isinstance(cell, Estimate):
        return "-" if cell is None else _markdown(cell)
    ends = f" [{', '.join(_number(end, cell) for end in cell.interval)}]" if cell.interval else ""
    return _number(cell.value, cell) + "\N{MULTIPLICATION SIGN}" * cell.is_speedup + ends


def _latex(text: str) -> str:
    return _one_line(text).translate(_LATEX_MARKS)


def _latex_row(cells: Sequence[Cell]) -> str:
    return " & ".join(map(_latex_cell, cells)) + r" \\"


def _latex_cell(cell: Cell) -> str:
    if not isinstance(cell, Estimate):
        return "--" if cell is None else _latex(cell)
    text = _number(cell.value, cell) + r"{\times}" * cell.is_speedup
    if cell.interval:
        down, up = (_number(abs(end - cell.value), cell).lstrip("+") for end in cell.interval)
        text += f"_{{-{down}}}^{{+{up}}}"
    return f"${text}$"
