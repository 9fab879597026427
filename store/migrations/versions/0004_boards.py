"""Each board's leader and its one baseline, and why a result is not ranked."""

import json
from collections import defaultdict
from statistics import geometric_mean

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

RESULTS_AT_ONCE = 200


def upgrade() -> None:
    op.create_table(
        "boards",
        sa.Column("league_id", sa.Integer, nullable=False),
        sa.Column("problem", sa.Integer, autoincrement=False, nullable=False),
        sa.Column("leader", sa.Integer, nullable=False),
        sa.Column("ranked", sa.Boolean, nullable=False),
        sa.Column("baseline_ms", sa.Double, nullable=False),
        sa.Column("weak", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("league_id", "problem", name="pk_boards"),
        sa.ForeignKeyConstraint(["league_id"], ["board_leagues.id"], name="fk_boards_league_id"),
    )
    op.execute("""
        INSERT INTO boards (league_id, problem, leader, ranked, baseline_ms, weak)
        SELECT league_id, problem, seq, ranked, baseline_ms, FALSE FROM (
            SELECT *, row_number() OVER (
                PARTITION BY league_id, problem ORDER BY ranked DESC, runtime_ms, seq
            ) AS place FROM board_entries WHERE is_best
        ) AS placed WHERE place = 1
    """)
    _recount_standings()
    op.add_column("submissions", sa.Column("unranked_reason", sa.Text))
    _copy_reasons()


def _recount_standings() -> None:
    connection = op.get_bind()
    names = ("league_id", "kind", "name", "solved", "geomean_speedup")
    table = sa.table("board_standings", *map(sa.column, names), sa.column("speedups", sa.JSON))
    speedups: defaultdict[tuple[int, str, str], dict[str, float]] = defaultdict(dict)
    for kind in ("author", "model"):
        best = sa.text(f"""
            SELECT league_id, {kind}, problem, max(boards.baseline_ms / runtime_ms)
            FROM board_entries JOIN boards USING (league_id, problem) JOIN board_leagues ON id = league_id
            WHERE is_best AND board_entries.ranked AND {kind} IS NOT NULL
            AND (suite = '' OR problem NOT IN (SELECT id FROM problems WHERE replaced))
            GROUP BY league_id, {kind}, problem
        """)
        for league, name, problem, speedup in connection.execute(best):
            speedups[league, kind, name][str(problem)] = speedup
    connection.execute(table.delete())
    rows = [
        dict(zip(names, (*key, len(solved), geometric_mean(solved.values())), strict=True), speedups=solved)
        for key, solved in speedups.items()
    ]
    if rows:
        connection.execute(table.insert(), rows)


def _copy_reasons() -> None:
    """In Python, since PostgreSQL refuses to read JSON that holds a NUL."""
    connection, last = op.get_bind(), 0
    unranked = sa.text(f"""
        SELECT seq, data FROM submissions JOIN results ON results.id = result_id
        WHERE submissions.verdict = 'correct' AND NOT ranked AND seq > :last
        ORDER BY seq LIMIT {RESULTS_AT_ONCE}
    """)
    while rows := connection.execute(unranked, {"last": last}).all():
        reasons = [
            {"seq": seq, "reason": json.loads(data)["unranked_reason"].replace("\0", "\ufffd")}
            for seq, data in rows
        ]
        connection.execute(
            sa.text("UPDATE submissions SET unranked_reason = :reason WHERE seq = :seq"), reasons
        )
        last = rows[-1].seq
