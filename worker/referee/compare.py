"""Compares an output with the truth."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy
import torch

from kerneljudge.result import Accuracy, Mismatch, Trial
from worker.referee.tolerances import INTEGER_SLACK
from worker.referee.truth import Block

_HEATMAP_CELLS = 32
_TINY = 1e-30


@dataclass(frozen=True)
class Sample:
    """Elements of one output as they were when the clock stopped."""

    positions: torch.Tensor
    values: torch.Tensor


def compare(
    blocks: Iterable[Block], output: torch.Tensor, trial: Trial, sample: Sample
) -> tuple[Accuracy, bool]:
    """The output's accuracy, and whether the sample agrees with it.

    The runner can still write to `output`, so each block is read once and both answers come from that copy.
    """
    rows = []
    for block in blocks:
        got = _private_copy(output, block)
        local = sample.positions - block.start
        inside = local.clamp(0, len(got) - 1)
        changed = ((got[inside] != sample.values) & (inside == local)).any()
        errors, products = _errors(got, block.truth, trial)
        rows.append(torch.stack([errors.max(), changed.double(), *products]))
    columns = torch.stack(rows).cpu().T
    error_square, along_truth, truth_square = columns[2:].sum(1)
    truth_square += _TINY
    scatter_square = (error_square - along_truth**2 / truth_square).clamp(min=0)
    accuracy = Accuracy(
        rms_error=math.sqrt(error_square / truth_square),
        scatter=math.sqrt(scatter_square / truth_square),
        worst_error=float(columns[0].max()),
    )
    return accuracy, not columns[1].any()


def locate(blocks: Iterable[Block], output: torch.Tensor, trial: Trial, threshold: float) -> Mismatch:
    """Where the elements are whose error is above `threshold`."""
    columns = output.shape[-1]
    rows = output.numel() // columns
    cell_of_row, cell_of_column = (_cells(count, output.device) for count in (rows, columns))
    wrong_in_cell = cell_of_row.new_zeros(cell_of_row.shape[1], cell_of_column.shape[1], dtype=torch.float64)
    worst = (-1.0, 0, 0.0, 0.0)
    for block in blocks:
        got = _private_copy(output, block)
        errors = _errors(got.clone(), block.truth.clone(), trial)[0].nan_to_num_(math.inf, math.inf)
        at = int(errors.argmax())
        if float(errors[at]) > worst[0]:
            worst = (float(errors[at]), block.start + at, float(block.truth[at]), float(got[at]))
        wrong = (errors > threshold).view(-1, columns).float() @ cell_of_column
        first_row = block.start // columns
        wrong_in_cell += cell_of_row[first_row : first_row + len(wrong)].T.double() @ wrong.double()
    shares = wrong_in_cell / torch.outer(cell_of_row.sum(0), cell_of_column.sum(0))
    return Mismatch(
        trial=trial,
        index=[int(index) for index in numpy.unravel_index(worst[1], output.shape)],
        expected=worst[2],
        got=worst[3] if math.isfinite(worst[3]) else None,
        wrong_share=float(wrong_in_cell.sum()) / output.numel(),
        heatmap=[[float(f"{share:.3g}") for share in row] for row in shares.tolist()],
    )


def _private_copy(output: torch.Tensor, block: Block) -> torch.Tensor:
    return output[block.where].to(torch.float64, memory_format=torch.contiguous_format).reshape(-1)


def _errors(got: torch.Tensor, truth: torch.Tensor, trial: Trial) -> tuple[torch.Tensor, list[torch.Tensor]]:
    """Each element's error, and error·error, error·truth and truth·truth. Overwrites both arguments."""
    if trial == "integers":
        excused = (got == truth.half()) | (got == truth.bfloat16())
        errors = got.sub_(truth)
        errors.masked_fill_(excused | (errors.abs() <= INTEGER_SLACK), 0)
    else:
        errors = got.sub_(truth)
    products = [errors.dot(errors), errors.dot(truth), truth.dot(truth)]
    if trial != "integers":
        # Relative to the element's own size (for rounding) plus the typical one (for cancellation).
        errors.div_(truth.abs_().add_((products[2] / len(truth)).sqrt() + _TINY))
    return errors.abs_(), products


def _cells(count: int, device: torch.device) -> torch.Tensor:
    """A 0/1 matrix that assigns each of `count` rows or columns to a cell of the heat map."""
    cells = min(count, _HEATMAP_CELLS)
    cell = torch.arange(count, device=device) * cells // count
    return (cell[:, None] == torch.arange(cells, device=device)).float()
