"""How far a score depends on which problems were in the set.

Every score is a ratio of two sums over problems. A draw gives each problem a random weight (the Bayesian
bootstrap), and the samples of a problem stay together.
"""

from collections.abc import Iterator, Sequence
from math import log

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from app.report.model import Figure, Geomean, Interval, Successes

DRAWS = 4000
_ENDS = (0.025, 0.975)
_WEIGHTS_AT_ONCE = 1 << 22
_FEWEST_PROBLEMS = 2
_FEWEST_FOR_A_GEOMEAN = 5

_Array = NDArray[np.float64]


class Difference(BaseModel):
    """Of one score between two runs, on the problems on which both have it."""

    problems: int
    base: float
    other: float
    is_ratio: bool = Field(description="Speedups are divided, and rates subtracted.")
    value: float
    interval: Interval | None
    p_value: float = Field(description="Two-sided, by swapping the runs at random on each problem.")


def add_intervals(overall: Successes, problems: Sequence[Successes]) -> None:
    figures = {name: figure for name, figure in overall.figures().items() if figure.value is not None}
    if not figures:
        return
    terms = _terms(problems, figures)
    terms = terms[:, terms[1].any(axis=1)]
    ends, counts = np.quantile(_resampled(terms, figures), _ENDS, axis=0), (terms[1] > 0).sum(axis=0)
    estimates = _ratio(terms.sum(axis=1))
    for column, figure in enumerate(figures.values()):
        figure.interval = _interval(figure, estimates[column], ends[:, column], counts[column])


def differences(
    overall: tuple[Successes, Successes], problems: Sequence[tuple[Successes, Successes]]
) -> dict[str, Difference]:
    """The second run against the first. Both get the same weights, so a hard problem cancels out."""
    first, second = (each.figures() for each in overall)
    figures = {
        name: figure
        for name, figure in first.items()
        if figure.value is not None and name in second and second[name].value is not None
    }
    if not (figures and problems):
        return {}
    base, other = (_terms([pair[side] for pair in problems], figures) for side in (0, 1))
    shared = (base[1] > 0) & (other[1] > 0)
    base, other = base * shared, other * shared
    draws = _resampled(other, figures, mirrored=True) - _resampled(base, figures)
    ends = np.quantile(draws, _ENDS, axis=0)
    values = _ratio(base.sum(axis=1)), _ratio(other.sum(axis=1))
    change = values[1] - values[0]
    as_large = (np.abs(_swapped(base, other)) >= np.abs(change) - 1e-12).sum(axis=0)
    return {
        name: Difference(
            problems=count,
            base=_shown(figure, values[0][column]),
            other=_shown(figure, values[1][column]),
            is_ratio=isinstance(figure, Geomean),
            value=_shown(figure, change[column]),
            interval=_interval(figure, change[column], ends[:, column], count),
            p_value=(as_large[column] + 1) / (DRAWS + 1),
        )
        for column, (name, figure) in enumerate(figures.items())
        if (count := int(shared[:, column].sum()))
    }


def _terms(problems: Sequence[Successes], figures: dict[str, Figure]) -> _Array:
    """Numerators, then denominators; each by problem and figure."""

    def term(figure: Figure | None) -> tuple[float, int]:
        if figure is None or figure.value is None:
            return 0, 0
        return (log(figure.value) if isinstance(figure, Geomean) else figure.value) * figure.of, figure.of

    rows = [[term(own.get(name)) for name in figures] for own in map(Successes.figures, problems)]
    return np.array(rows, dtype=float).transpose(2, 0, 1)


def _ratio(sums: _Array) -> _Array:
    return sums[0] / np.where(sums[1] > 0, sums[1], 1)


def _blocks(problems: int) -> Iterator[tuple[int, int]]:
    rows = max(1, _WEIGHTS_AT_ONCE // problems)
    return ((min(rows, DRAWS - done), problems) for done in range(0, DRAWS, rows))


def _resampled(terms: _Array, figures: dict[str, Figure], mirrored: bool = False) -> _Array:
    """By draw and figure. The seed is fixed, so the same results always get the same intervals."""
    random = np.random.default_rng(0)
    sums = np.hstack([random.standard_exponential(shape) @ terms for shape in _blocks(terms.shape[1])])
    # A rate also gets half a solved and half a failed problem, as in Jeffreys' interval: otherwise 0 of 18
    # would seem certain. In a pair, the one run solves the half that the other fails.
    is_rate = np.array([not isinstance(figure, Geomean) for figure in figures.values()])
    usual = is_rate * terms[1].sum(axis=0) / np.maximum((terms[1] > 0).sum(axis=0), 1)
    halves = random.standard_gamma(0.5, (2, DRAWS, 1)) * usual
    return _ratio(sums + np.array([halves[int(mirrored)], halves.sum(axis=0)]))


def _swapped(base: _Array, other: _Array) -> _Array:
    """The differences that arise by chance if the runs are alike."""
    random = np.random.default_rng(0)
    moved = np.hstack([(random.random(shape) < 0.5) @ (other - base) for shape in _blocks(base.shape[1])])
    return _ratio(other.sum(axis=1, keepdims=True) - moved) - _ratio(base.sum(axis=1, keepdims=True) + moved)


def _interval(figure: Figure, estimate: float, ends: _Array, problems: int) -> Interval | None:
    if problems < (_FEWEST_FOR_A_GEOMEAN if isinstance(figure, Geomean) else _FEWEST_PROBLEMS):
        return None
    reach = ends - estimate
    if isinstance(figure, Geomean):
        # A bootstrap of few values is too narrow. This widens it to Student's t, by that one's series.
        freedom = problems - 1
        reach *= ((problems + 1) / freedom) ** 0.5 * (1 + 1.21 / freedom + 1.44 / freedom**2)
    return _shown(figure, estimate + min(reach[0], 0)), _shown(figure, estimate + max(reach[1], 0))


def _shown(figure: Figure, value: float) -> float:
    return float(np.exp(value) if isinstance(figure, Geomean) else value)
