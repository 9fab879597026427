"""Added problems, references, dtypes and metadata, and cancelling one submission of a batch."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

LEAGUE_KEY = ["hardware", "size", "precision", "rules_version"]


def upgrade() -> None:
    op.create_table(
        "problems",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("reference_digest", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("file_name", sa.Text, nullable=False),
        sa.Column("added_at", sa.DateTime, nullable=False),
        sa.Column("replaced", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_problems"),
        sa.UniqueConstraint("key", "reference_digest", name="uq_problems_key_reference_digest"),
        sa.ForeignKeyConstraint(
            ["reference_digest"], ["sources.digest"], name="fk_problems_reference_digest"
        ),
    )
    # Spelt out, since Alembic adds a foreign key on SQLite only by copying the whole table.
    for column, kind, target in (
        ("reference_digest", "TEXT", "sources (digest)"),
        ("added_problem_id", "INTEGER", "problems (id)"),
    ):
        op.execute(
            f"ALTER TABLE submissions ADD {column} {kind} "
            f"CONSTRAINT fk_submissions_{column} REFERENCES {target}"
        )
    for added in (
        sa.Column("problem_key", sa.Text),
        sa.Column("dtype", sa.Text, nullable=False, server_default="fp32"),
        sa.Column("compile_baseline", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("metadata_json", sa.Text),
    ):
        op.add_column("submissions", added)
    op.execute("UPDATE submissions SET problem_key = 'level1/' || CAST(problem AS TEXT)")
    op.drop_index("ix_submissions_problem_seq", "submissions")
    op.create_index("ix_submissions_problem_key_seq", "submissions", ["problem_key", "seq"])
    op.add_column("batches", sa.Column("dropped", sa.Integer, nullable=False, server_default="0"))
    _split_leagues()


def _split_leagues() -> None:
    # SQLite changes a constraint by dropping the table, which it refuses while rows refer to it.
    referring = ("board_entries", "board_standings") if op.get_bind().dialect.name == "sqlite" else ()
    for table in referring:
        op.execute(f"CREATE TEMP TABLE kept_{table} AS SELECT * FROM {table}")
        op.execute(f"DELETE FROM {table}")
    with op.batch_alter_table("board_leagues") as leagues:
        leagues.add_column(sa.Column("dtype", sa.Text, nullable=False, server_default="fp32"))
        leagues.add_column(sa.Column("suite", sa.Text, nullable=False, server_default=""))
        leagues.drop_constraint("_".join(["uq_board_leagues", *LEAGUE_KEY]), type_="unique")
        leagues.create_unique_constraint("uq_board_leagues_key", [*LEAGUE_KEY, "dtype", "suite"])
    for table in referring:
        op.execute(f"INSERT INTO {table} SELECT * FROM kept_{table}")
        op.execute(f"DROP TABLE kept_{table}")
