"""A standing as a page shows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from markupsafe import Markup, escape

from app.formats import TIMES
from problems.named import NamedProblem
from store.leaderboard.tables import Standing

MAX_MARKS = 100


@dataclass(frozen=True)
class StandingRow:
    standing: Standing
    rank: int
    problems: int
    """How many the suite has."""

    def fast(self, p: float) -> float:
        """The share of the suite's problems that it solves with a speedup above p."""
        return sum(speedup > p for speedup in self.standing.speedups.values()) / self.problems


def marks_for(problems: Sequence[NamedProblem]) -> Callable[[StandingRow], Markup]:
    """Draws a standing as one mark for each problem. A template takes too long over thousands of them."""
    names = {str(problem.id): str(escape(problem.name)) for problem in problems[:MAX_MARKS]}

    def mark(name: str, best: float | None) -> str:
        if best is None:
            return f'<i title="Problem {name}: not solved"></i>'
        style = "above-1" if best > 1 else "above-half" if best > 0.5 else "solved"
        return f'<i class="{style}" title="Problem {name}: {best:.3g}{TIMES}"></i>'

    def draw(row: StandingRow) -> Markup:
        speedups = row.standing.speedups
        marks = "".join(mark(name, speedups.get(key)) for key, name in names.items())
        return Markup(f'<span class="cells" aria-hidden="true">{marks}</span>')

    return draw


def with_ranks(standings: Sequence[Standing], problems: int) -> list[StandingRow]:
    """For a league's first standings, in order. Equal ones share a rank."""
    scores = [(standing.solved, standing.geomean_speedup) for standing in standings]
    return [
        StandingRow(standing, scores.index(score) + 1, problems)
        for standing, score in zip(standings, scores, strict=True)
    ]
