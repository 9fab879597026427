"""`grade` follows the rules that test_slots.py shows for the service."""

import contextlib
from unittest.mock import Mock

import pytest

from common import retries
from kerneljudge import GradeRequest, Result
from worker import grader
from worker.build.bundle import Bundle
from worker.execute.errors import DeviceUnhealthy

BUILT = Bundle("pass", "9.0")


def result(verdict):
    return Result(verdict=verdict, message="", problem=2, size="small")


@pytest.fixture
def grade(settings, monkeypatch):
    """Each stage returns or raises what it is given, in turn, and must use all of it."""
    monkeypatch.setattr(grader, "warm_launcher", Mock())
    monkeypatch.setattr(grader, "DeviceExecutor", Mock())

    def run(builds, runs=()):
        monkeypatch.setattr(grader, "build_stage", Mock(side_effect=builds))
        monkeypatch.setattr(grader, "run_stage", Mock(side_effect=runs))
        with contextlib.closing(grader.Grader(settings, "cpu")) as running:
            graded = running.submit(GradeRequest(problem=2, code="pass")).result(60)
        assert (grader.build_stage.call_count, grader.run_stage.call_count) == (len(builds), len(runs))
        return graded

    return run


def test_a_bug_in_either_stage_is_retried_and_then_reported_as_ours(grade):
    bug = KeyError("secret path")
    graded = grade([bug, BUILT], [bug, bug])
    assert graded.verdict == "internal_error"
    assert "KeyError" in graded.message and "secret" not in graded.message


def test_only_the_stage_that_failed_is_retried_and_a_verdict_is_final(grade):
    assert grade([BUILT], [result("internal_error"), result("runtime_error")]).verdict == "runtime_error"


def test_a_broken_device_with_none_beside_it(grade):
    graded = grade([BUILT], [DeviceUnhealthy("The GPU fell off the bus.")])
    assert graded.verdict == "internal_error" and "fell off" in graded.message


def test_a_full_disk_is_not_blamed_on_the_submission(grade, monkeypatch):
    monkeypatch.setattr(retries, "MIN_FREE_BYTES", 1 << 70)
    graded = grade([result("compile_error")])
    assert graded.verdict == "internal_error" and "is full" in graded.message
    assert grade([BUILT], [result("wrong_answer")]).verdict == "wrong_answer"


def test_a_bug_between_the_stages_leaves_nobody_waiting(grade, monkeypatch):
    monkeypatch.setattr(grader, "problem_digest", Mock(side_effect=KeyError))
    assert grade([BUILT]).verdict == "internal_error"
