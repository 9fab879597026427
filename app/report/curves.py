"""The geometry of a fast_p chart."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.report.model import Successes

LEFT, RIGHT, TOP, BOTTOM = 48, 468, 12, 212
_TICKS = 4
_LARGEST_P = 2
"""The same for every chart, so that they compare, and one outlier does not squeeze the rest."""


@dataclass(frozen=True)
class Chart:
    paths: list[str]
    """One step curve for each run, as SVG path data; empty for a run with nothing to score."""
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    parity_x: float


def fast_p_chart(runs: Sequence[Successes]) -> Chart:
    def x(p: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * p / _LARGEST_P, 1)

    def y(share: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * share, 1)

    def path(run: Successes) -> str:
        total, speedups = run.fast_p["0"].total, run.first_speedups
        if not total:
            return ""
        steps = [
            f"H{x(speedup)}V{y((len(speedups) - passed) / total)}"
            for passed, speedup in enumerate(speedups, 1)
            if speedup <= _LARGEST_P
        ]
        return f"M{LEFT} {y(len(speedups) / total)}{''.join(steps)}H{RIGHT}"

    shares = [tick / _TICKS for tick in range(_TICKS + 1)]
    return Chart(
        paths=[path(run) for run in runs],
        x_ticks=[(x(share * _LARGEST_P), f"{share * _LARGEST_P:g}") for share in shares],
        y_ticks=[(y(share), f"{share:.0%}") for share in shares],
        parity_x=x(1),
    )
