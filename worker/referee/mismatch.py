"""Finds where a wrong output is wrong, and how."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, pairwise

import numpy
import torch

from kerneljudge.result import Accuracy, Mismatch, Trial
from worker.compare.blocks import Block, block_of, shape_of
from worker.compare.errors import element_errors
from worker.compare.measure import Measure
from worker.referee.wrong_region import WrongPlaces, region_of
from worker.referee.wrong_values import values_of

_HEATMAP_CELLS = 32
_SAMPLE_ELEMENTS = 4096
_LEVEL_STEP = 3
_THIN = 0.15


def locate(
    truth: Callable[[], Iterable[Block]],
    output: torch.Tensor,
    measure: Measure,
    limits: Sequence[Accuracy],
    trial: Trial,
) -> Mismatch:
    """`limits` run from the finest to the one that was missed. Takes two passes over the truth."""
    threshold = _threshold(truth(), output, measure, limits)
    shape = tuple(output.shape) or (1,)
    row_edges, column_edges = _edges(output.numel() // shape[-1]), _edges(shape[-1])
    cells = torch.zeros(len(row_edges) - 1, len(column_edges) - 1, dtype=torch.int64, device=output.device)
    places, sample = WrongPlaces(shape), _Sample()
    worst, start = (-1.0, 0, 0.0, 0.0), 0
    for block in truth():
        got = block_of(output, block.where)
        errors = _errors(got.clone(), block.truth.clone(), measure, block.finite)
        at = int(errors.argmax())
        if float(errors[at]) > worst[0]:
            worst = (float(errors[at]), start + at, float(block.truth[at]), float(got[at]))
        # A block is whole rows, or part of one.
        wrong = (errors > threshold).view(-1, min(shape[-1], len(got)))
        del got, errors
        first_row, first_column = divmod(start, shape[-1])
        cells += _sums(_sums(wrong.T, column_edges, first_column).T, row_edges, first_row)
        _count_along_axes(places, wrong, block)
        sample.add(wrong.view(-1), block.truth, start)
        start += len(block.truth)
    places.count, places.sample = int(cells.sum()), sample.positions
    region, where = region_of(places)
    values, how = values_of(torch.atleast_1d(output), sample.positions, sample.truth)
    shares = cells.cpu().numpy() / numpy.outer(numpy.diff(row_edges), numpy.diff(column_edges))
    return Mismatch(
        trial=trial,
        index=[int(index) for index in numpy.unravel_index(worst[1], output.shape)],
        expected=worst[2] if math.isfinite(worst[2]) else None,
        got=worst[3] if math.isfinite(worst[3]) else None,
        wrong_share=places.count / output.numel(),
        region=region,
        values=values,
        pattern=f"{where} {how}".strip(),
        heatmap=[[float(f"{share:.3g}") for share in row] for row in shares.tolist()],
    )


def rehearse_locating(truth: Callable[[], Iterable[Block]], output: torch.Tensor, measure: Measure) -> None:
    """Loads the kernels and takes the memory that `locate` needs, which two blocks show."""
    limit = Accuracy(rms_error=0.01, scatter=0.01, worst_error=0.01)
    locate(lambda: islice(truth(), 2), output, measure, [limit], "normal")


def _errors(got: torch.Tensor, truth: torch.Tensor, measure: Measure, finite: bool) -> torch.Tensor:
    return element_errors(got, truth, measure, finite)[0].nan_to_num_(math.inf, math.inf)


def _threshold(
    blocks: Iterable[Block], output: torch.Tensor, measure: Measure, limits: Sequence[Accuracy]
) -> float:
    """The error that parts wrong elements from rounded ones: the gap between the two kinds, if there is one.

    The limit itself would mislead. A dropped term spoils every element, and takes few of them past it.
    """
    levels = [limits[-1].worst_error]
    while levels[-1] > limits[0].scatter / 2 > 0:
        levels.append(levels[-1] / _LEVEL_STEP)
    if len(levels) == 1:
        return levels[0]
    above = numpy.zeros(len(levels), numpy.int64)
    for block in blocks:
        errors = _errors(block_of(output, block.where), block.truth, measure, block.finite)
        above += [int(torch.count_nonzero(errors > level)) for level in levels]
    gap: tuple[int, float] | None = None
    # The top of the emptiest band, since its bottom may hold the largest of the rounding errors.
    for level, (larger, with_these) in zip(levels, pairwise(above), strict=False):
        if (added := int(with_these - larger)) < _THIN * larger:
            gap = min(gap or (added, level), (added, level))
        elif gap:
            break
    return gap[1] if gap else levels[-1]


class _Sample:
    """Of the wrong elements so far, each equally likely, and the first and the last."""

    def __init__(self) -> None:
        self.positions, self.truth = numpy.zeros(0, numpy.int64), numpy.zeros(0)
        self._seen = 0
        self._random = numpy.random.default_rng(0)

    def add(self, wrong: torch.Tensor, truth: torch.Tensor, start: int) -> None:
        ranks = wrong.cumsum(0, dtype=torch.int32)
        if not (count := int(ranks[-1])):
            return
        self._seen += count
        taken = min(count, math.ceil(_SAMPLE_ELEMENTS * count / self._seen))
        chosen = numpy.union1d(1 + self._random.choice(count, taken, replace=False), [1, count])
        found = torch.searchsorted(ranks, torch.tensor(chosen, dtype=torch.int32, device=ranks.device))
        kept = self._random.permutation(len(self.positions))[: _SAMPLE_ELEMENTS - taken]
        kept = numpy.union1d(kept, numpy.arange(len(self.positions))[:1])
        self.positions = numpy.concatenate([self.positions[kept], start + found.cpu().numpy()])
        self.truth = numpy.concatenate([self.truth[kept], truth[found].cpu().numpy()])


def _count_along_axes(places: WrongPlaces, wrong: torch.Tensor, block: Block) -> None:
    lengths = shape_of(block.where)
    for axis, cut in enumerate(block.where):
        if (counts := places.along_axes[axis]) is not None:
            counts[cut] += wrong.view(math.prod(lengths[:axis]), lengths[axis], -1).sum((0, 2)).cpu().numpy()


def _edges(count: int) -> list[int]:
    cells = min(count, _HEATMAP_CELLS)
    return [-(-cell * count // cells) for cell in range(cells + 1)]


def _sums(lines: torch.Tensor, edges: list[int], first: int) -> torch.Tensor:
    """The sum of the lines between each two edges. `lines` starts at line number `first`."""
    spans = pairwise(max(edge - first, 0) for edge in edges)
    return torch.stack([lines[low:high].sum(0) for low, high in spans])
