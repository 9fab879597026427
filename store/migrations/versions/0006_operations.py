"""Usage by the hour, workers' troubles, turns by caller, indexes for pruning, and modes and rewards."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

INDEXES = [
    ("submissions", "source_digest"),
    ("submissions", "reference_digest"),
    ("submissions", "created_at"),
    ("problems", "reference_digest"),
    ("receipts", "created_id"),
    ("batches", "created_at", "id"),
    ("jobs", "share", "turn"),
    ("jobs", "share", "stage", "place", "submission_seq"),
    ("jobs", "lane", "share", "place"),
]


def upgrade() -> None:
    added: list[tuple[str, sa.Column[Any]]] = [
        ("submissions", sa.Column("dtype_stated", sa.Boolean, nullable=False, server_default=sa.true())),
        ("submissions", sa.Column("mode", sa.Text, nullable=False, server_default="train")),
        ("submissions", sa.Column("entry_point", sa.Text)),
        ("submissions", sa.Column("timing", sa.Text, nullable=False, server_default="call")),
        ("submissions", sa.Column("reward", sa.Double)),
        ("submissions", sa.Column("speedup_vs_default", sa.Double)),
        ("submissions", sa.Column("weak", sa.Boolean, nullable=False, server_default=sa.false())),
        ("submissions", sa.Column("mismatch_trial", sa.Text)),
        ("workers", sa.Column("trouble", sa.Text)),
        ("jobs", sa.Column("share", sa.Text, nullable=False, server_default="")),
        ("jobs", sa.Column("place", sa.Integer, nullable=False, server_default="0")),
        ("jobs", sa.Column("problem", sa.Text)),
        ("jobs", sa.Column("gpu_seconds", sa.Double, nullable=False, server_default="0")),
    ]
    for table, column in added:
        op.add_column(table, column)
    op.execute("UPDATE jobs SET share = wants || ' ' || COALESCE(key_id, ''), place = turn")
    op.execute("UPDATE jobs SET lane = 'singles' WHERE lane LIKE 'singles %'")
    op.drop_index("ix_jobs_lane_turn", "jobs")
    for table, *columns in INDEXES:
        op.create_index("_".join(["ix", table, *columns]), table, columns)
    _copy_from_results()
    _sum_up_usage()


def _holds(fields: str) -> str:
    """Inside a JSON string the quotes would be escaped, so no script or log can match."""
    return "data LIKE '%{}%'".format(fields.replace(":", "\\:"))


def _copy_from_results() -> None:
    copies = {"weak = true": '"weak":true'}
    for trial in ("normal", "integers", "uniform"):
        copies[f"mismatch_trial = '{trial}'"] = f'"mismatch":{{"trial":"{trial}"'
    for change, fields in copies.items():
        results = f"SELECT id FROM results WHERE {_holds(fields)}"
        op.execute(f"UPDATE submissions SET {change} WHERE result_id IN ({results})")


def _sum_up_usage() -> None:
    op.create_table(
        "hourly_usage",
        sa.Column("hour", sa.DateTime, nullable=False),
        sa.Column("key_id", sa.Text, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.Column("gradings", sa.Integer, nullable=False),
        sa.Column("gpu_seconds", sa.Double, nullable=False),
        sa.Column("queue_seconds", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("hour", "key_id", "verdict", name="pk_hourly_usage"),
    )
    hour = {
        "sqlite": "strftime('%Y-%m-%d %H', results.created_at) || '\\:00\\:00.000000'",
        "postgresql": "date_trunc('hour', results.created_at)",
    }[op.get_bind().dialect.name]
    on_gpu = _holds('"device":"cuda"')
    op.execute(
        f"""INSERT INTO hourly_usage
        SELECT {hour}, COALESCE(key_id, ''), results.verdict, count(*),
            COALESCE(sum(run_seconds) FILTER (WHERE {on_gpu}), 0), COALESCE(sum(queue_seconds), 0)
        FROM results JOIN submissions ON seq = submission_seq GROUP BY 1, 2, 3"""
    )
