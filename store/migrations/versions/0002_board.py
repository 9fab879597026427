"""The leaderboard's leagues, entries and standings."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _league_id(table: str) -> sa.Column:
    key = sa.ForeignKey("board_leagues.id", name=f"fk_{table}_league_id")
    return sa.Column("league_id", sa.Integer, key, nullable=False)


def upgrade() -> None:
    op.create_table(
        "board_leagues",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("hardware", sa.Text, nullable=False),
        sa.Column("size", sa.Text, nullable=False),
        sa.Column("precision", sa.Text, nullable=False),
        sa.Column("rules_version", sa.Integer, nullable=False),
        sa.Column("device", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_board_leagues"),
        sa.UniqueConstraint(
            "hardware",
            "size",
            "precision",
            "rules_version",
            name="uq_board_leagues_hardware_size_precision_rules_version",
        ),
    )
    op.create_table(
        "board_entries",
        sa.Column("seq", sa.Integer, autoincrement=False, nullable=False),
        sa.Column("submission_id", sa.Text, nullable=False),
        sa.Column("submitted_at", sa.DateTime, nullable=False),
        _league_id("board_entries"),
        sa.Column("problem", sa.Integer, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("model", sa.Text),
        sa.Column("ranked", sa.Boolean, nullable=False),
        sa.Column("unranked_reason", sa.Text),
        sa.Column("runtime_ms", sa.Double, nullable=False),
        sa.Column("p10_ms", sa.Double, nullable=False),
        sa.Column("p90_ms", sa.Double, nullable=False),
        sa.Column("baseline_ms", sa.Double, nullable=False),
        sa.Column("tflops", sa.Double),
        sa.Column("gbps", sa.Double),
        sa.Column("is_best", sa.Boolean, nullable=False),
        sa.Column("is_record", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("seq", name="pk_board_entries"),
        sa.ForeignKeyConstraint(["seq"], ["submissions.seq"], name="fk_board_entries_seq"),
    )
    for name, columns in {
        "board": ["league_id", "is_best", "ranked", "problem", "runtime_ms", "seq"],
        "records": ["league_id", "problem", "is_record", "seq"],
        "author": ["league_id", "is_best", "ranked", "author", "problem", "model"],
        "model": ["league_id", "is_best", "ranked", "model", "problem"],
    }.items():
        op.create_index(f"ix_board_entries_{name}", "board_entries", columns)
    op.create_table(
        "board_standings",
        _league_id("board_standings"),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("solved", sa.Integer, nullable=False),
        sa.Column("geomean_speedup", sa.Double, nullable=False),
        sa.Column("speedups", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("league_id", "kind", "name", name="pk_board_standings"),
    )
    op.create_index(
        "ix_board_standings_order", "board_standings", ["league_id", "kind", "solved", "geomean_speedup"]
    )
