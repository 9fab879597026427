"""The board's tables, against what a full recount of the results gives."""

import random
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from statistics import geometric_mean

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import select, text

from store.leaderboard.tables import Board, Entry, League, Standing
from store.privacy import make_private
from store.tables import Batch, Submission
from tests.pages.filling import correct, failed, grade, queue, queue_batch
from tests.pages.marks import on_both_databases

pytestmark = on_both_databases


def league_of(row):
    return row.hardware, row.size, row.precision, row.rules_version


def recount(session):
    best, records, to_beat = {}, set(), {}
    public = select(Submission).filter_by(verdict="correct", private=False)
    rights = session.scalars(public.order_by(Submission.seq)).all()
    for one in rights:
        board = (league_of(one), one.problem_id)
        entrant = (board, one.author, one.model, one.ranked)
        if entrant not in best or one.runtime_ms < best[entrant].runtime_ms:
            best[entrant] = one
        if one.ranked and one.runtime_ms < to_beat.get(board, float("inf")):
            to_beat[board] = one.runtime_ms
            records.add(one.id)
    leaders, speedups = {}, defaultdict(dict)
    for one in sorted(rights, key=lambda one: (not one.ranked, one.runtime_ms, one.seq)):
        own = (one.seq, one.ranked, round(one.speedup * one.runtime_ms))
        *_, baseline_ms = leaders.setdefault((league_of(one), one.problem_id), own)
        for kind in ("author", "model"):
            if one.ranked and (name := getattr(one, kind)):
                speedups[league_of(one), kind, name].setdefault(
                    str(one.problem_id), baseline_ms / one.runtime_ms
                )
    return {one.id for one in rights}, {one.id for one in best.values()}, records, leaders, dict(speedups)


def kept(session):
    entries = session.scalars(select(Entry)).all()
    leaders = {
        (league_of(league), board.problem): (board.leader, board.ranked, board.baseline_ms)
        for board, league in session.execute(select(Board, League).join(League))
    }
    speedups = {}
    for standing, league in session.execute(select(Standing, League).join(League)):
        assert standing.solved == len(standing.speedups)
        assert standing.geomean_speedup == pytest.approx(geometric_mean(standing.speedups.values()))
        speedups[league_of(league), standing.kind, standing.name] = standing.speedups
    return (
        {entry.submission_id for entry in entries},
        {entry.submission_id for entry in entries if entry.is_best},
        {entry.submission_id for entry in entries if entry.is_record},
        leaders,
        speedups,
    )


def assert_consistent(database):
    with database.session() as session:
        assert kept(session) == recount(session)


def some_result(rng, problem):
    if rng.random() < 0.2:
        return failed(problem=problem)
    precision = rng.choice(["fp32", "fp32", "fp32", "tf32"])
    ms, baseline_ms = float(rng.randint(1, 12)), float(rng.randint(2, 4))
    return correct(ms, problem, baseline_ms=baseline_ms, precision=precision, ranked=rng.random() < 0.8)


def some_submissions(database, rng, count):
    problems = [rng.choice([1, 2]) for _ in range(count)]
    return [
        (queue(database, problem, author=rng.choice("ab"), model=rng.choice(["m", "n", None])), problem)
        for problem in problems
    ]


def test_results_and_regrades_in_any_order(database):
    rng = random.Random(0)
    submissions = some_submissions(database, rng, 30)
    for _ in range(120):
        submission_id, problem = rng.choice(submissions)
        grade(database, submission_id, some_result(rng, problem))
        assert_consistent(database)


def test_writers_at_the_same_moment(database):
    rng = random.Random(1)
    submissions = some_submissions(database, rng, 24)
    together = threading.Barrier(6)

    def write(submission_id, result):
        together.wait(60)
        grade(database, submission_id, result)

    with ThreadPoolExecutor(6) as pool:
        for _ in range(10):
            jobs = [(one, some_result(rng, problem)) for one, problem in rng.sample(submissions, 6)]
            for future in [pool.submit(write, *job) for job in jobs]:
                future.result()
            assert_consistent(database)


def test_work_that_is_made_private_in_any_order(database):
    rng = random.Random(2)
    singles, batches = [], []
    for model in "mmn":
        singles += some_submissions(database, rng, 4)
        batches.append(queue_batch(database, [{"problem": 1}] * 8, author="a", model=model))
    for one, problem in singles + [(one, 1) for _, members in batches for one in members]:
        grade(database, one, some_result(rng, problem))
    work = [select(Submission).filter_by(id=one) for one, _ in singles]
    work += [select(Batch).filter_by(id=batch) for batch, _ in batches]
    for query in rng.sample(work, len(work)):
        with database.transaction() as session:
            make_private(session, session.scalar(query))
        assert_consistent(database)


def test_the_migration_to_one_baseline_gives_what_the_updates_give(database):
    rng = random.Random(3)
    for submission_id, problem in some_submissions(database, rng, 30):
        grade(database, submission_id, some_result(rng, problem))
    reasons = select(Submission.id, Submission.unranked_reason).where(Submission.unranked_reason.is_not(None))
    with database.transaction() as session:
        before = set(session.execute(reasons))
        for statement in (
            "DROP TABLE boards",
            "ALTER TABLE submissions DROP COLUMN unranked_reason",
            "UPDATE board_standings SET speedups = '{}'",
        ):
            session.execute(text(statement))
        with Operations.context(MigrationContext.configure(session.connection())):
            import_module("store.migrations.versions.0004_boards").upgrade()
        assert before and set(session.execute(reasons)) == before
    assert_consistent(database)
