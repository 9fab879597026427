"""A model's page: its standings over all suites."""

from typing import Any, NamedTuple

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from app.api.catalog import problems_by_suite
from app.api.context import CallerDep, SessionDep
from app.api.leagues import in_order
from app.pages.filters import similar_names
from app.pages.leagues import league_name, league_query
from app.pages.rendering import page
from app.pages.standings import StandingRow
from app.report.html import fast_p_curves
from app.report.plot import Plot
from problems.named import NamedProblem
from store.leaderboard import queries
from store.listing import list_submissions

LATEST_SHOWN = 10

router = APIRouter()


class InLeague(NamedTuple):
    name: str
    query: dict[str, Any]
    row: StandingRow


class InSuite(NamedTuple):
    name: str
    problems: list[NamedProblem]
    leagues: list[InLeague]

    def chart(self) -> Plot:
        curves = {name: sorted(row.standing.speedups.values()) for name, _, row in self.leagues}
        total = len(self.problems)
        return fast_p_curves(self.name or "matmuls", {name: (curves[name], total) for name in curves})


@router.get("/model")
def model_page(
    request: Request, session: SessionDep, caller: CallerDep, name: str, suite: str | None = None
) -> HTMLResponse:
    """A name such as `..` cannot be part of a path. `suite` is the one whose problems are listed."""
    name = name.strip()
    latest = list_submissions(session, caller, model=name, limit=LATEST_SHOWN)
    if not latest:
        hints = {"model": similar_names(session, caller, "model", name)}
        return page(request, "no_model", 404, hints=hints)
    standings = {
        league: (standing, rank) for league, standing, rank in queries.standings_of(session, "model", name)
    }
    suites = {each: InSuite(each, problems, []) for each, problems in problems_by_suite(session).items()}
    for league in in_order(list(standings)):
        within, query = suites[league.suite], league_query(league)
        row = StandingRow(*standings[league], len(within.problems))
        within.leagues.append(InLeague(league_name(query, league.suite), query, row))
    return page(request, "model", name=name, suites=list(suites.values()), opened=suite, latest=latest)
