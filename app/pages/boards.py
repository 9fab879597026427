"""The home page and each problem's page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import HTMLResponse

from app.api.context import ServiceDep, SessionDep
from app.api.leaderboard import SIZES, BoardQuery, LeagueFilter, LeagueView, leaderboard, ordered_leagues
from app.api.problems import current_prompt
from app.pages.charts import record_chart
from app.pages.live_devices import LiveDevices
from app.pages.rendering import page
from app.pages.source import listing
from kerneljudge.result import RULES_VERSION
from kerneljudge.store.leaderboard import queries
from kerneljudge.store.leaderboard.tables import Standing
from kerneljudge.store.tables import utc_now
from problems import MATMULS, UnknownProblem, get_matmul

STANDINGS_SHOWN = 10
MAX_STANDINGS = 500
LEAGUE_FIELDS = {"hardware": "Hardware", "size": "Size", "precision": "Precision", "rules_version": "Rules"}

router = APIRouter()


class HomeQuery(LeagueFilter):
    all: bool = False


class Choice(NamedTuple):
    label: str
    query: dict[str, Any]
    current: bool


def league_query(league: LeagueView | None) -> dict[str, Any]:
    """The parameters that select a league, now and after others are added."""
    if league is None:
        return {}
    return {"gpu": league.hardware, **league.model_dump(exclude={"hardware"})}


def league_choices(leagues: Sequence[LeagueView], shown: LeagueView | None) -> dict[str, list[Choice]]:
    """For each value of each field, the league that has it and is otherwise most like the one shown."""

    def likeness(league: LeagueView) -> list[bool]:
        return [getattr(league, name) == getattr(shown, name, None) for name in LEAGUE_FIELDS]

    choices: dict[str, list[Choice]] = {}
    for name, title in LEAGUE_FIELDS.items():
        values = list(dict.fromkeys(getattr(league, name) for league in leagues))
        for value in values if values != [RULES_VERSION] else []:
            nearest = max((league for league in leagues if getattr(league, name) == value), key=likeness)
            choices.setdefault(title, []).append(Choice(str(value), league_query(nearest), nearest == shown))
    return choices


@dataclass(frozen=True)
class StandingRow:
    standing: Standing
    rank: int

    def fast(self, p: float) -> float:
        """The share of all problems that it solves with a speedup above p."""
        return sum(speedup > p for speedup in self.standing.speedups.values()) / len(MATMULS)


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
    leagues = ordered_leagues(session)
    league = query.choose(leagues)
    shown = LeagueView.model_validate(league) if league else None
    devices = LiveDevices.alive(session)
    limit = MAX_STANDINGS if query.all else STANDINGS_SHOWN
    numbers = [problem.number for problem in MATMULS]
    standings = {
        kind: _ranked(queries.standings(session, league, kind, limit + 1))
        for kind in ("model", "author")
        if league
    }
    return page(
        request,
        "home",
        problems=MATMULS,
        size=league.size if league else query.size or devices.default_size,
        league=league_query(shown),
        choices=league_choices([LeagueView.model_validate(other) for other in leagues], shown),
        leaders=queries.leaders(session, league, numbers) if league else {},
        standings={kind: rows[:limit] for kind, rows in standings.items() if rows},
        more=not query.all and any(len(rows) > limit for rows in standings.values()),
        cpu_only=devices.cpu_only,
        keys_required=service.keys_required,
    )


@router.get("/problems/{number}")
def problem_page(
    request: Request, session: SessionDep, number: int, query: Annotated[BoardQuery, Query()]
) -> HTMLResponse:
    try:
        problem = get_matmul(number)
    except UnknownProblem as error:
        raise HTTPException(404, str(error)) from None
    board = leaderboard(session, number, query)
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
        choices=league_choices(board.leagues, board.league),
        chart=record_chart(board.records, board.baseline_ms or 0, utc_now()) if has_chart else None,
        reference=listing(problem.reference_script()),
        gpu=gpu,
        prompt=current_prompt(session, problem, size, gpu=gpu),
    )
