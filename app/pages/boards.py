"""The home page and each problem's page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import HTMLResponse

from app.api.catalog import BUILT_IN, added_problems, problem_or_404
from app.api.context import ServiceDep, SessionDep
from app.api.leaderboard import (
    DTYPES,
    SIZES,
    BoardQuery,
    LeagueFilter,
    LeagueView,
    leaderboard,
    ordered_leagues,
)
from app.api.problems import PromptQuery, current_prompt
from app.pages.charts import record_chart
from app.pages.live_devices import LiveDevices
from app.pages.rendering import page
from app.pages.source import listing
from kerneljudge.result import RULES_VERSION
from kerneljudge.store.leaderboard import queries
from kerneljudge.store.leaderboard.tables import Standing
from kerneljudge.store.problems import versions_of
from kerneljudge.store.tables import utc_now

STANDINGS_SHOWN = 10
MAX_STANDINGS = 500
LEAGUE_FIELDS = {
    "hardware": "Hardware",
    "dtype": "Dtype",
    "size": "Size",
    "precision": "Precision",
    "rules_version": "Rules",
}
USUAL = {"dtype": "fp32", "rules_version": RULES_VERSION}
"""Not worth a choice where there is nothing else."""

router = APIRouter()


class HomeQuery(LeagueFilter):
    all: bool = False
    suite: str = ""


class Choice(NamedTuple):
    label: str
    query: dict[str, Any]
    current: bool


def league_query(league: LeagueView | None) -> dict[str, Any]:
    """The parameters that select a league, now and after others are added."""
    if league is None:
        return {}
    return {"gpu": league.hardware, **league.model_dump(exclude={"hardware"})}


def league_choices(
    leagues: Sequence[LeagueView], shown: LeagueView | None, suite: str
) -> dict[str, list[Choice]]:
    """For each value of each field, the league that has it and is otherwise most like the one shown."""

    def likeness(league: LeagueView) -> list[bool]:
        return [getattr(league, name) == getattr(shown, name, None) for name in LEAGUE_FIELDS]

    choices: dict[str, list[Choice]] = {}
    for name, title in LEAGUE_FIELDS.items():
        if (name == "size" and suite) or (name == "precision" and shown and shown.dtype != "fp32"):
            continue
        among = [league for league in leagues if name != "precision" or league.dtype == "fp32"]
        values = list(dict.fromkeys(getattr(league, name) for league in among))
        for value in values if values != [USUAL.get(name)] else []:
            nearest = max((league for league in among if getattr(league, name) == value), key=likeness)
            choices.setdefault(title, []).append(Choice(str(value), league_query(nearest), nearest == shown))
    return choices


@dataclass(frozen=True)
class StandingRow:
    standing: Standing
    rank: int

    def fast(self, p: float, problems: int) -> float:
        """The share of all problems that it solves with a speedup above p."""
        return sum(speedup > p for speedup in self.standing.speedups.values()) / problems


def _ranked(standings: Sequence[Standing]) -> list[StandingRow]:
    scores = [(standing.solved, standing.geomean_speedup) for standing in standings]
    return [
        StandingRow(standing, scores.index(score) + 1)
        for standing, score in zip(standings, scores, strict=True)
    ]


@router.get("/")
def home(
    request: Request, session: SessionDep, service: ServiceDep, query: Annotated[HomeQuery, Query()]
) -> HTMLResponse:
    added = added_problems(session)
    problems = [problem for problem in (*BUILT_IN, *added) if problem.suite == query.suite]
    if not problems:
        raise HTTPException(404, "No problem of that suite has been added.")
    leagues = ordered_leagues(session, query.suite)
    league = query.choose(leagues)
    shown = LeagueView.model_validate(league) if league else None
    devices = LiveDevices.alive(session)
    limit = MAX_STANDINGS if query.all else STANDINGS_SHOWN
    numbers = [problem.board_id for problem in problems]
    standings = {
        kind: _ranked(queries.standings(session, league, kind, limit + 1))
        for kind in ("model", "author")
        if league
    }
    return page(
        request,
        "home",
        problems=problems,
        suite=query.suite,
        suites=list(dict.fromkeys(problem.suite for problem in added)),
        size=league.size if league else query.size or devices.default_size,
        league=league_query(shown),
        choices=league_choices([LeagueView.model_validate(other) for other in leagues], shown, query.suite),
        leaders=queries.leaders(session, league, numbers) if league else {},
        standings={kind: rows[:limit] for kind, rows in standings.items() if rows},
        more=not query.all and any(len(rows) > limit for rows in standings.values()),
        cpu_only=devices.cpu_only,
        keys_required=service.keys_required,
    )


@router.get("/problems/{name:path}")
def problem_page(
    request: Request, session: SessionDep, name: str, query: Annotated[BoardQuery, Query()]
) -> HTMLResponse:
    problem = problem_or_404(session, name, query.reference_sha256)
    board = leaderboard(session, problem, query)
    dtype = query.dtype or "fp32"
    devices = LiveDevices.alive(session)
    gpu = board.league.hardware if board.league and board.league.hardware in devices.gpus else None
    size = board.league.size if board.league else query.size or devices.default_size
    has_chart = board.records and board.baseline_ms
    return page(
        request,
        "problem",
        problem=problem,
        size=size,
        sizes=SIZES,
        board=board,
        query=query,
        league=league_query(board.league),
        choices=league_choices(board.leagues, board.league, problem.suite),
        chart=record_chart(board.records, board.baseline_ms or 0, utc_now()) if has_chart else None,
        reference=listing(problem.source(session)),
        gpu=gpu,
        prompt=current_prompt(session, problem, PromptQuery(size=size, gpu=gpu, dtype=dtype)),
        dtype=dtype,
        dtypes=DTYPES,
        versions=[] if problem.matmul else versions_of(session, problem.key),
    )
