"""A row for each built-in problem, so that every board has a problem's id. A league has a mode."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

from kerneljudge.request import source_sha256
from problems.named import BUILT_IN

revision = "0007"
down_revision = "0006"

LEAGUE_KEY = ["hardware", "size", "precision", "rules_version", "dtype", "suite", "mode"]
OF_BUILT_IN = "league_id IN (SELECT id FROM board_leagues WHERE suite = '')"
BOARD_TABLES = ("board_entries", "boards")


def upgrade() -> None:
    ids = {str(number): str(_add_row(f"level1/{number}")) for number in range(1, 19)}
    id_of = f"CASE {{}} {' '.join(f'WHEN {number} THEN {row}' for number, row in ids.items())} END"
    op.execute(
        f"UPDATE submissions SET added_problem_id = {id_of.format('problem')} WHERE reference_digest IS NULL"
    )
    op.drop_column("submissions", "problem")
    op.execute("ALTER TABLE submissions RENAME added_problem_id TO problem_id")
    for table in BOARD_TABLES:
        # By way of negative numbers, since one board's id can be another's number.
        op.execute(f"UPDATE {table} SET problem = -({id_of.format('problem')}) WHERE {OF_BUILT_IN}")
        op.execute(f"UPDATE {table} SET problem = -problem WHERE problem < 0")
        with op.batch_alter_table(table) as altered:
            altered.create_foreign_key(f"fk_{table}_problem", "problems", ["problem"], ["id"])
    _renumber_standings(ids)
    _add_mode()


def _add_row(key: str) -> int:
    connection, problem = op.get_bind(), BUILT_IN[key]
    digest = source_sha256(problem.source)
    source = sa.text("INSERT INTO sources (digest, data) VALUES (:digest, :data) ON CONFLICT DO NOTHING")
    connection.execute(source, {"digest": digest, "data": problem.source.encode()})
    row = sa.text("""
        INSERT INTO problems (key, reference_digest, title, file_name, added_at, replaced)
        VALUES (:key, :digest, :title, :file_name, :now, FALSE) RETURNING id
    """).bindparams(sa.bindparam("now", datetime.now(UTC).replace(tzinfo=None)))
    values = {"key": key, "digest": digest, "title": problem.title, "file_name": problem.file_name}
    return connection.execute(row, values).scalar_one()


def _renumber_standings(ids: dict[str, str]) -> None:
    connection = op.get_bind()
    key = (sa.column("league_id", sa.Integer), sa.column("kind", sa.Text), sa.column("name", sa.Text))
    table = sa.table("board_standings", *key, sa.column("speedups", sa.JSON))
    for *own, speedups in connection.execute(table.select().where(sa.text(OF_BUILT_IN))).all():
        row = table.update().where(*(column == value for column, value in zip(key, own, strict=True)))
        connection.execute(row.values(speedups={ids[number]: each for number, each in speedups.items()}))


def _add_mode() -> None:
    # SQLite changes a constraint by dropping the table, which it refuses while rows refer to it.
    referring = (*BOARD_TABLES, "board_standings") if op.get_bind().dialect.name == "sqlite" else ()
    for table in referring:
        op.execute(f"CREATE TEMP TABLE kept_{table} AS SELECT * FROM {table}")
        op.execute(f"DELETE FROM {table}")
    with op.batch_alter_table("board_leagues") as leagues:
        leagues.add_column(sa.Column("mode", sa.Text, nullable=False, server_default="train"))
        leagues.drop_constraint("uq_board_leagues_key", type_="unique")
        leagues.create_unique_constraint("uq_board_leagues_key", LEAGUE_KEY)
    for table in referring:
        op.execute(f"INSERT INTO {table} SELECT * FROM kept_{table}")
        op.execute(f"DROP TABLE kept_{table}")
