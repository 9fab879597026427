"""The board's tables, against what a full recount of the results gives."""

import random
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from statistics import geometric_mean

import pytest
from sqlalchemy import select

from kerneljudge.store.leaderboard.tables import Entry, League, Standing
from kerneljudge.store.tables import Submission
from tests.pages.filling import correct, failed, grade, queue
from tests.pages.marks import on_both_databases

pytestmark = on_both_databases


def league_of(row):
    return row.hardware, row.size, row.precision, row.rules_version


def recount(session):
    best, records, to_beat = {}, set(), {}
    rights = session.scalars(select(Submission).filter_by(verdict="correct").order_by(Submission.seq)).all()
    for one in rights:
        board = (league_of(one), one.problem)
        entrant = (board, one.author, one.model, one.ranked)
        if entrant not in best or one.runtime_ms < best[entrant].runtime_ms:
            best[entrant] = one
        if one.ranked and one.runtime_ms < to_beat.get(board, float("inf")):
            to_beat[board] = one.runtime_ms
            records.add(one.id)
    speedups = defaultdict(dict)
    for one in best.values():
        for kind in ("author", "model"):
            if one.ranked and (name := getattr(one, kind)):
                solved = speedups[league_of(one), kind, name]
                solved[str(one.problem)] = max(one.speedup, solved.get(str(one.problem), 0))
    return {one.id for one in rights}, {one.id for one in best.values()}, records, dict(speedups)


def kept(session):
    entries = session.scalars(select(Entry)).all()
    speedups = {}
    for standing, league in session.execute(select(Standing, League).join(League)):
        assert standing.solved == len(standing.speedups)
        assert standing.geomean_speedup == pytest.approx(geometric_mean(standing.speedups.values()))
        speedups[league_of(league), standing.kind, standing.name] = standing.speedups
    return (
        {entry.submission_id for entry in entries},
        {entry.submission_id for entry in entries if entry.is_best},
        {entry.submission_id for entry in entries if entry.is_record},
        speedups,
    )


def assert_consistent(database):
    with database.session() as session:
        assert kept(session) == recount(session)


def some_result(rng, problem):
    if rng.random() < 0.2:
        return failed(problem=problem)
    precision = rng.choice(["fp32", "fp32", "fp32", "tf32"])
    return correct(float(rng.randint(1, 12)), problem, precision=precision, ranked=rng.random() < 0.85)


def some_submissions(database, rng, count):
    problems = [rng.choice([1, 2]) for _ in range(count)]
    return [
        (queue(database, problem, author=rng.choice("ab"), model=rng.choice(["m", "n", None])), problem)
        for problem in problems
    ]


def test_results_and_regrades_in_any_order(database):
    rng = random.Random(0)
    submissions = some_submissions(database, rng, 30)
    for _ in range(200):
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
        for _ in range(15):
            jobs = [(one, some_result(rng, problem)) for one, problem in rng.sample(submissions, 6)]
            for future in [pool.submit(write, *job) for job in jobs]:
                future.result()
            assert_consistent(database)
