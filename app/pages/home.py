"""The home page: every suite in brief, and one of them in full."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import HTMLResponse

from app.api.catalog import problems_by_suite
from app.api.context import ServiceDep, SessionDep
from app.api.leagues import LeagueFilter, in_order
from app.pages.leagues import league_choices, league_name, league_query
from app.pages.live_devices import LiveDevices
from app.pages.rendering import page
from app.pages.standings import StandingRow, marks_for, with_ranks
from store.leaderboard import queries

MODELS_IN_BRIEF = 3
STANDINGS_SHOWN = 10
MAX_STANDINGS = 500

router = APIRouter()


class HomeQuery(LeagueFilter):
    all: bool = False
    suite: str = ""


class SuiteInBrief(NamedTuple):
    name: str
    problems: int
    league: str | None
    """None while it has no ranked entry."""
    models: list[StandingRow]


@router.get("/")
def home(
    request: Request, session: SessionDep, service: ServiceDep, query: Annotated[HomeQuery, Query()]
) -> HTMLResponse:
    suites = problems_by_suite(session)
    if query.suite not in suites:
        raise HTTPException(404, "No problem of that suite has been added.")
    problems, solved = suites[query.suite], queries.leagues(session)
    leagues = {suite: {each: solved[each] for each in solved if each.suite == suite} for suite in suites}
    league = query.choose(leagues[query.suite])
    limit = MAX_STANDINGS if query.all else STANDINGS_SHOWN
    standings = {
        kind: with_ranks(queries.standings(session, league, kind, limit + 1), len(problems))
        for kind in ("model", "author")
        if league
    }

    def in_brief(suite: str) -> SuiteInBrief:
        usual, count = LeagueFilter().choose(leagues[suite]), len(suites[suite])
        if usual is None or not solved[usual]:
            return SuiteInBrief(suite, count, None, [])
        models = (
            standings["model"][:MODELS_IN_BRIEF]
            if usual is league
            else with_ranks(queries.standings(session, usual, "model", MODELS_IN_BRIEF), count)
        )
        return SuiteInBrief(suite, count, league_name(league_query(usual), suite), models)

    place, has_ranked = league_query(league or query), bool(league and solved[league])
    devices = None if has_ranked else LiveDevices.alive(session)
    return page(
        request,
        "home",
        problems=problems,
        suite=query.suite,
        suites=[in_brief(suite) for suite in suites] if len(suites) > 1 else [],
        size=place["size"] or (devices and devices.default_size),
        league=place,
        league_name=league_name(place, query.suite),
        has_ranked=has_ranked,
        ranked_elsewhere=any(leagues[query.suite].values()),
        choices=league_choices(in_order(list(leagues[query.suite])), league, query.suite),
        leaders={row.problem: row for row in queries.leaders(session, [league.id])} if league else {},
        standings={kind: rows[:limit] for kind, rows in standings.items() if rows},
        marks=marks_for(problems),
        more=not query.all and any(len(rows) > limit for rows in standings.values()),
        cpu_only=devices and devices.cpu_only,
        keys_required=service.keys_required,
    )
