"""Reads the leaderboard. Each query walks an index in order and stops, so its cost does not grow."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session

from kerneljudge.store.leaderboard.tables import Entry, League, Standing

FASTEST_FIRST = (Entry.runtime_ms, Entry.seq)
PROBLEMS_PER_QUERY = 200


def leagues(session: Session, suite: str = "", problem: int | None = None) -> Sequence[League]:
    """Those with an entry, for one problem or for any."""

    def has_entry(ranked: bool) -> ColumnElement[bool]:
        entries = select(Entry.seq).where(Entry.league_id == League.id, Entry.is_best, Entry.ranked == ranked)
        if problem is not None:
            entries = entries.where(Entry.problem == problem)
        # Unlike EXISTS, this is never planned as a scan of every entry.
        return entries.order_by(Entry.problem, *FASTEST_FIRST).limit(1).scalar_subquery().is_not(None)

    return session.scalars(
        select(League).where(League.suite == suite, has_entry(True) | has_entry(False))
    ).all()


def best_entries(
    session: Session, league: League, problem: int, *, ranked: bool, limit: int
) -> Sequence[Entry]:
    """Each author and model's best, fastest first."""
    return session.scalars(_board(select(Entry), league, problem, ranked).limit(limit)).all()


def leaders(session: Session, league: League, problems: Sequence[int]) -> dict[int, Entry]:
    """The fastest ranked entry of each problem that has one."""
    found: dict[int, Entry] = {}
    for start in range(0, len(problems), PROBLEMS_PER_QUERY):
        firsts = [
            _board(select(Entry.seq), league, problem, True).limit(1).correlate(None).scalar_subquery()
            for problem in problems[start : start + PROBLEMS_PER_QUERY]
        ]
        found |= {
            entry.problem: entry for entry in session.scalars(select(Entry).where(Entry.seq.in_(firsts)))
        }
    return found


def records(session: Session, league: League, problem: int, limit: int) -> Sequence[Entry]:
    """The latest entries that set a record, oldest first."""
    query = select(Entry).where(Entry.league_id == league.id, Entry.problem == problem, Entry.is_record)
    return session.scalars(query.order_by(Entry.seq.desc()).limit(limit)).all()[::-1]


def standings(session: Session, league: League, kind: str, limit: int) -> Sequence[Standing]:
    query = select(Standing).where(Standing.league_id == league.id, Standing.kind == kind)
    order = (Standing.solved.desc(), Standing.geomean_speedup.desc(), Standing.name)
    return session.scalars(query.order_by(*order).limit(limit)).all()


def _board(query: Select, league: League, problem: int, ranked: bool) -> Select:
    return query.where(
        Entry.league_id == league.id, Entry.is_best, Entry.ranked == ranked, Entry.problem == problem
    ).order_by(*FASTEST_FIRST)
