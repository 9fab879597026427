"""Finds where a wrong output is wrong."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy
import torch

from kerneljudge.result import Mismatch, Trial
from worker.referee.blocks import Block, block_of
from worker.referee.compare import Measure, element_errors

_HEATMAP_CELLS = 32


def locate(
    blocks: Iterable[Block], output: torch.Tensor, measure: Measure, threshold: float, trial: Trial
) -> Mismatch:
    """The elements whose error is above `threshold`."""
    columns = output.shape[-1] if output.dim() else 1
    row_edges, column_edges = _edges(output.numel() // columns), _edges(columns)
    counts = torch.zeros(len(row_edges) - 1, len(column_edges) - 1, dtype=torch.int64, device=output.device)
    worst, start = (-1.0, 0, 0.0, 0.0), 0
    for block in blocks:
        got = block_of(output, block.where)
        errors = element_errors(got.clone(), block.truth.clone(), measure)[0].nan_to_num_(math.inf, math.inf)
        at = int(errors.argmax())
        if float(errors[at]) > worst[0]:
            worst = (float(errors[at]), start + at, float(block.truth[at]), float(got[at]))
        # A block is whole rows, or part of one.
        wrong = (errors > threshold).view(-1, min(columns, len(got)))
        first_row, first_column = divmod(start, columns)
        counts += _sums(_sums(wrong.T, column_edges, first_column).T, row_edges, first_row)
        start += len(got)
    shares = counts.cpu().numpy() / numpy.outer(numpy.diff(row_edges), numpy.diff(column_edges))
    return Mismatch(
        trial=trial,
        index=[int(index) for index in numpy.unravel_index(worst[1], output.shape)],
        expected=worst[2] if math.isfinite(worst[2]) else 0,
        got=worst[3] if math.isfinite(worst[3]) else None,
        wrong_share=int(counts.sum()) / output.numel(),
        heatmap=[[float(f"{share:.3g}") for share in row] for row in shares.tolist()],
    )


def _edges(count: int) -> list[int]:
    cells = min(count, _HEATMAP_CELLS)
    return [-(-cell * count // cells) for cell in range(cells + 1)]


def _sums(lines: torch.Tensor, edges: list[int], first: int) -> torch.Tensor:
    """The sum of the lines between each two edges. `lines` starts at line number `first`."""
    spans = pairwise(max(edge - first, 0) for edge in edges)
    return torch.stack([lines[low:high].sum(0) for low, high in spans])
