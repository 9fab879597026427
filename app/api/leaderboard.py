"""The leaderboard as data. The pages show the same objects."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from app.api.context import SessionDep
from kerneljudge.request import PRECISIONS, Precision, Size
from kerneljudge.store.leaderboard import queries
from kerneljudge.store.leaderboard.tables import Entry, League
from kerneljudge.wire import MAX_PAGE, names_gpu
from problems import UnknownProblem, get_matmul

SIZES: tuple[Size, ...] = ("full", "v0", "small")
MAX_RECORDS = 50
MAX_OFFSET = 10_000
LEAST_NOISE, MOST_NOISE = 0.0025, 0.02
"""Bounds on an entry's noise, as shares of its time. Without the upper one, jitter would buy a tie."""

router = APIRouter(tags=["leaderboard"])


class LeagueFilter(BaseModel):
    """Narrows the leagues. Of those left, the first is shown."""

    gpu: str | None = Field(None, max_length=200, description="Whole words of the hardware's name.")
    size: Size | None = None
    precision: Precision | None = None
    rules_version: int | None = None

    def choose(self, leagues: Sequence[League]) -> League | None:
        fitting = [
            league
            for league in leagues
            if (not self.gpu or names_gpu(self.gpu, league.hardware))
            and self.size in (None, league.size)
            and self.precision in (None, league.precision)
            and self.rules_version in (None, league.rules_version)
        ]
        # A card's whole name can be part of another's, as with the RTX 3090 and the RTX 3090 Ti.
        return min(fitting, key=lambda league: league.hardware != self.gpu, default=None)


class BoardQuery(LeagueFilter):
    unranked: bool = Field(False, description="Also list the fastest entries that are correct but unranked.")
    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    limit: int = Field(25, ge=1, le=MAX_PAGE)


class LeaderboardQuery(BoardQuery):
    problem: int


class LeagueView(BaseModel):
    """What two results must share before their times are compared."""

    model_config = ConfigDict(from_attributes=True)

    hardware: str
    size: Size
    precision: Precision
    rules_version: int


class EntryView(BaseModel):
    """A correct, public submission."""

    model_config = ConfigDict(from_attributes=True)

    rank: int | None = Field(None, description="Shared by entries within noise of each other.")
    submission_id: str
    submitted_at: datetime
    author: str
    model: str | None
    runtime_ms: float
    p10_ms: float
    p90_ms: float
    speedup: float
    tflops: float | None
    gbps: float | None
    unranked_reason: str | None


class Leaderboard(BaseModel):
    """One problem's board in one league."""

    problem: int
    leagues: list[LeagueView] = Field(description="Every league with an entry for this problem.")
    league: LeagueView | None = Field(None, description="None when no league fits the query.")
    baseline_ms: float | None = Field(None, description="torch's time, as measured with the leading entry.")
    entries: list[EntryView] = Field([], description="Each author and model's best, fastest first.")
    next_offset: int | None = Field(None, description="Pass it as `offset` for the next page.")
    unranked: list[EntryView] = []
    records: list[EntryView] = Field([], description="The latest to have set a record, oldest first.")


def ordered_leagues(session: Session, problem: int | None = None) -> list[League]:
    """The newest rules first, then GPUs, the largest size, the finest arithmetic and the oldest league."""
    return sorted(
        queries.leagues(session, problem),
        key=lambda league: (
            -league.rules_version,
            league.device != "cuda",
            SIZES.index(league.size),
            PRECISIONS.index(league.precision),
            league.id,
        ),
    )


def _noise_ms(entry: Entry) -> float:
    half_spread = (entry.p90_ms - entry.p10_ms) / 2
    return min(max(half_spread, LEAST_NOISE * entry.runtime_ms), MOST_NOISE * entry.runtime_ms)


def ranks(entries: Sequence[Entry]) -> list[int]:
    """Ranks for entries given fastest first. A tie is with the fastest of its group, so ties do not chain."""
    found: list[int] = []
    for place, entry in enumerate(entries, 1):
        first = entries[found[-1] - 1] if found else None
        tied = first and entry.runtime_ms - first.runtime_ms <= _noise_ms(entry) + _noise_ms(first)
        found.append(found[-1] if tied else place)
    return found


def leaderboard(session: Session, problem: int, query: BoardQuery) -> Leaderboard:
    leagues = ordered_leagues(session, problem)
    board = Leaderboard(problem=problem, leagues=[LeagueView.model_validate(league) for league in leagues])
    league = query.choose(leagues)
    if league is None:
        return board
    end = query.offset + query.limit
    ranked = queries.best_entries(session, league, problem, ranked=True, limit=end + 1)
    unranked = queries.best_entries(
        session, league, problem, ranked=False, limit=query.limit if query.unranked else 1
    )
    board.league = LeagueView.model_validate(league)
    board.baseline_ms = next((entry.baseline_ms for entry in [*ranked, *unranked]), None)
    board.entries = _views(ranked[query.offset : end])
    for view, rank in zip(board.entries, ranks(ranked)[query.offset : end], strict=True):
        view.rank = rank
    board.next_offset = end if len(ranked) > end and end <= MAX_OFFSET else None
    board.unranked = _views(unranked) if query.unranked else []
    board.records = _views(queries.records(session, league, problem, MAX_RECORDS))
    return board


def _views(entries: Sequence[Entry]) -> list[EntryView]:
    return [EntryView.model_validate(entry) for entry in entries]


@router.get("/v1/leaderboard")
def get_leaderboard(session: SessionDep, query: Annotated[LeaderboardQuery, Query()]) -> Leaderboard:
    """Each author and model's best entry for a problem."""
    try:
        get_matmul(query.problem)
    except UnknownProblem as error:
        raise HTTPException(404, str(error)) from None
    return leaderboard(session, query.problem, query)
