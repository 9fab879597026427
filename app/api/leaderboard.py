"""The leaderboard as data. The pages show the same objects."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, get_args

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from app.api.catalog import DIGEST_PATTERN, KnownProblem, ProblemKey, problem_or_404
from app.api.context import SessionDep
from kerneljudge.problem_keys import problem_number
from kerneljudge.request import PRECISIONS, Dtype, Precision, Size
from kerneljudge.store.leaderboard import queries
from kerneljudge.store.leaderboard.tables import Entry, League
from kerneljudge.wire import MAX_PAGE, names_gpu

SIZES: tuple[Size, ...] = ("full", "v0", "small")
DTYPES: tuple[Dtype, ...] = get_args(Dtype)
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
    dtype: Dtype | None = Field(None, description="Default: fp32.")

    def choose(self, leagues: Sequence[League]) -> League | None:
        fitting = [
            league
            for league in leagues
            if (not self.gpu or names_gpu(self.gpu, league.hardware))
            and self.size in (None, league.size)
            and (self.dtype or "fp32") == league.dtype
            and (self.precision in (None, league.precision) or league.dtype != "fp32")
            and self.rules_version in (None, league.rules_version)
        ]
        # A card's whole name can be part of another's, as with the RTX 3090 and the RTX 3090 Ti.
        return min(fitting, key=lambda league: league.hardware != self.gpu, default=None)


class BoardQuery(LeagueFilter):
    reference_sha256: str | None = Field(
        None, pattern=DIGEST_PATTERN, description="An added problem's earlier reference. Default: its latest."
    )
    unranked: bool = Field(False, description="Also list the fastest entries that are correct but unranked.")
    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    limit: int = Field(25, ge=1, le=MAX_PAGE)


class LeaderboardQuery(BoardQuery):
    problem: ProblemKey


class LeagueView(BaseModel):
    """What two results must share before their times are compared."""

    model_config = ConfigDict(from_attributes=True)

    hardware: str
    size: Size
    precision: Precision = Field(description="Means nothing unless the dtype is fp32.")
    dtype: Dtype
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

    problem: int = Field(description="n for level1/n, and otherwise 0.")
    problem_key: str
    reference_sha256: str | None = Field(description="None for a built-in problem.")
    leagues: list[LeagueView] = Field(
        description="Every league with an entry for this problem. Without `dtype`, only those of fp32."
    )
    league: LeagueView | None = Field(None, description="None when no league fits the query.")
    baseline_ms: float | None = Field(None, description="torch's time, as measured with the leading entry.")
    entries: list[EntryView] = Field([], description="Each author and model's best, fastest first.")
    next_offset: int | None = Field(None, description="Pass it as `offset` for the next page.")
    unranked: list[EntryView] = []
    records: list[EntryView] = Field([], description="The latest to have set a record, oldest first.")


def ordered_leagues(session: Session, suite: str, problem: int | None = None) -> list[League]:
    """The newest rules first, then GPUs, the largest size, the finest arithmetic and the oldest league."""
    return sorted(
        queries.leagues(session, suite, problem),
        key=lambda league: (
            -league.rules_version,
            league.device != "cuda",
            DTYPES.index(league.dtype),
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


def leaderboard(session: Session, known: KnownProblem, query: BoardQuery) -> Leaderboard:
    problem = known.board_id
    leagues = ordered_leagues(session, known.suite, problem)
    board = Leaderboard(
        problem=problem_number(known.key),
        problem_key=known.key,
        reference_sha256=known.sha256,
        leagues=[LeagueView.model_validate(league) for league in leagues],
    )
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
    board = leaderboard(session, problem_or_404(session, query.problem, query.reference_sha256), query)
    board.leagues = [league for league in board.leagues if query.dtype or league.dtype == "fp32"]
    return board
