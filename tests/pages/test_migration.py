"""Boards that were stored under a matmul's number, beside added problems whose ids are those numbers."""

from contextlib import closing
from datetime import datetime

import sqlalchemy as sa
from alembic import command, config

from store.database import MIGRATIONS, Database
from store.leaderboard import queries
from store.problems import find_problem
from store.tables import Submission
from tests.pages.filling import H100, correct, store
from tests.pages.marks import on_both_databases

NOW = datetime(2026, 1, 1)
BOARDS = [("level1/1", 1, 1), ("level1/2", 1, 2), ("level1/3", 1, 3), ("mine/a", 2, 1), ("mine/b", 2, 2)]
"""Each one's key, league, and number or id."""


def fill_revision_5(connection):
    options = config.Config(attributes={"connection": connection})
    options.set_main_option("script_location", str(MIGRATIONS))
    command.upgrade(options, "0005")
    tables = sa.MetaData()
    tables.reflect(connection)

    def insert(table, **values):
        """What is required and not given gets any value of its type."""
        filler = {str: "x", int: 1, float: 1.0, bool: False, datetime: NOW}
        columns = [each for each in tables.tables[table].c if not (each.nullable or each.primary_key)]
        rest = {each.name: filler[each.type.python_type] for each in columns if each.name not in values}
        connection.execute(tables.tables[table].insert().values(rest | values))

    insert("sources", digest="d", data=b"")
    for key in ("mine/a", "mine/b"):
        insert("problems", key=key, reference_digest="d")
    league = {"hardware": H100, "size": "full", "precision": "fp32", "dtype": "fp32", "rules_version": 2}
    for league_id, suite in enumerate(["", "mine"], 1):
        insert("board_leagues", suite=suite, **league)
        speedups = {
            str(number): float(seq) for seq, (_, at, number) in enumerate(BOARDS, 1) if at == league_id
        }
        insert("board_standings", league_id=league_id, kind="author", name="x", speedups=speedups)
    for seq, (key, league_id, number) in enumerate(BOARDS, 1):
        added = {"problem": 0, "added_problem_id": number, "reference_digest": "d"}
        own = added if league_id == 2 else {"problem": number}
        insert("submissions", id=key, problem_key=key, source_digest="d", **own)
        place = {"league_id": league_id, "problem": number, "ranked": True, "baseline_ms": float(seq)}
        insert("board_entries", seq=seq, submission_id=key, is_best=True, is_record=True, **place)
        insert("boards", leader=seq, **place)


@on_both_databases
def test_every_board_and_standing_stays_with_its_problem(settings):
    with closing(Database(settings)) as database:
        with database.engine.begin() as connection:
            fill_revision_5(connection)
        database.migrate()
        store(database, correct(2.0, rules_version=2))
        with database.session() as session:
            for seq, (key, *_) in enumerate(BOARDS, 1):
                problem = find_problem(session, key)
                [(league, board)] = queries.boards_of(session, problem.id).items()
                entries = queries.best_entries(session, board, ranked=True, limit=None)
                assert (entries[0].submission_id, len(entries)) == (key, 2 if key == "level1/2" else 1)
                [standing] = [
                    each for each in queries.standings(session, league, "author", 9) if each.name == "x"
                ]
                assert standing.speedups[str(problem.id)] == seq
                assert session.get(Submission, seq).problem_id == problem.id
