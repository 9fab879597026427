"""Resuming and sharing. The backend here only records what it is asked; test_grade.py uses the real one."""

from concurrent.futures import Future
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from itertools import islice

import pytest

from app.batch.engine import Engine, GradingSetup
from app.batch.journal import open_journal, passing_journal
from app.batch.local import LocalBackend
from app.batch.read.catalog import BUILT_IN
from app.batch.read.choice import ProblemChoice
from app.batch.read.discovery import discover
from app.batch.read.fields import Fields
from app.batch.read.inputs import Inputs
from app.batch.read.items import Generation
from app.batch.session import grade_all
from app.batch.write.out_folder import OutFolder
from app.batch.write.outputs import ResultFiles
from app.errors import UsageError
from kerneljudge import GradeRequest
from tests.batch.helpers import report, result, row, script, write_jsonl

JUDGE = GradingSetup("cuda", ("H100",), 1)


class Recorder:
    keeps_scores = False

    def __init__(self, verdict="correct", change=None):
        self.verdict, self.change, self.asked, self.pending = verdict, change, [], []

    @property
    def has_room(self):
        return len(self.pending) < 3

    @property
    def busy(self):
        return bool(self.pending)

    def add(self, job):
        self.asked.append(job.request.code)
        self.pending.append((job.key, result(job.request.problem, self.verdict, speedup=len(self.asked))))
        if self.change:
            self.change(self.pending[-1][1])

    def collect(self, wait):
        return [self.pending.pop()] if wait else []


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "state" / "journal.jsonl"


def grade(
    journal,
    codes,
    *,
    stop=None,
    judge=JUDGE,
    verdict="correct",
    problem=2,
    fresh=False,
    change=None,
    **options,
):
    backend = Recorder(verdict, change)
    entries = [
        Generation(f"row {number}", BUILT_IN[f"level1/{problem}"], None, code)
        for number, code in enumerate(codes)
    ]
    with open_journal(journal, fresh=fresh) as opened:
        engine = Engine(backend, opened, GradeRequest(problem=0, code="", **options), judge)
        return sorted(islice(engine.run(entries), stop), key=lambda each: each.index), backend.asked


CODES = [script(note=number) for number in range(6)]


def test_responses_with_the_same_script_share_one_result(journal):
    codes = [CODES[0], f"Here:\n```python\n{CODES[0]}```", *CODES[1:], CODES[1].rstrip(), CODES[3]]
    results, asked = grade(journal, codes)
    assert asked == CODES
    assert [each.result.speedup_vs_fp32 for each in results] == [1, 1, 2, 3, 4, 5, 6, 2, 4]
    assert [(each.result.source, each.sample) for each in results] == [(f"row {n}", n) for n in range(9)]


def test_a_stopped_run_grades_only_what_is_left(journal):
    first, _ = grade(journal, CODES, stop=2)
    results, asked = grade(journal, CODES)
    assert asked == [code for index, code in enumerate(CODES) if index not in {each.index for each in first}]
    assert [each.result for each in results if each.origin == "resumed"] == [each.result for each in first]


def test_a_journal_that_a_crash_tore_loses_only_its_last_result(journal):
    grade(journal, CODES)
    journal.write_bytes(journal.read_bytes()[:-40])
    assert len(grade(journal, CODES)[1]) == 1
    assert grade(journal, CODES)[1] == []


@pytest.mark.parametrize(
    "change",
    [
        {"size": "v0"},
        {"precision": "bf16"},
        {"repair": True},
        {"dtype": "fp16"},
        {"mode": "eval"},
        {"compile_baseline": True},
        {"diagnose": True},
        {"timeout": 3},
        {"problem": 1},
        {"fresh": True},
        {"judge": replace(JUDGE, hardware=("A100",))},
        {"judge": replace(JUDGE, rules_version=2)},
        {"judge": replace(JUDGE, toolchains=({"nvcc": "13.1"},))},
    ],
    ids=str,
)
def test_other_conditions_are_graded_again(journal, change):
    grade(journal, CODES)
    assert grade(journal, CODES, **change)[1] == CODES


def test_only_the_edited_script_is_graded_again(journal):
    grade(journal, CODES)
    assert grade(journal, [*CODES[:5], script("B")])[1] == [script("B")]


def test_our_own_failure_is_tried_again(journal):
    grade(journal, CODES, verdict="internal_error")
    assert grade(journal, CODES)[1] == CODES


@pytest.mark.parametrize(
    "disturb",
    [
        lambda one: setattr(one, "unranked_for", "disturbed"),
        lambda one: setattr(one.timing, "disturbed", True),
    ],
)
def test_a_disturbed_result_serves_only_its_own_run(journal, disturb):
    assert grade(journal, CODES * 2, change=disturb)[1] == CODES
    assert grade(journal, CODES * 2)[1] == CODES
    assert grade(journal, CODES)[1] == []


def test_an_exception_from_the_grader_ends_as_an_internal_error(journal, monkeypatch):
    def submit(grader, request, keep_failure):
        (future := Future()).set_exception(KeyError())
        return future

    broken = type("Grader", (), {"capacity": 2, "submit": submit})
    monkeypatch.setattr("worker.grader.Grader", lambda *_: nullcontext(broken()))
    entries = [Generation("", BUILT_IN["level1/2"], None, code) for code in CODES]
    with open_journal(journal) as opened, ExitStack() as stack:
        engine = Engine(LocalBackend(stack, "cpu"), opened, GradeRequest(problem=0, code=""), JUDGE)
        assert [each.result.verdict for each in engine.run(entries)] == ["internal_error"] * len(CODES)


def test_a_sample_number_is_never_given_twice(journal):
    entries = [
        Generation("", BUILT_IN[f"level1/{problem}"], sample, CODES[0])
        for problem, sample in [(2, 1), (2, None), (2, None), (2, 1), (6, None)]
    ]
    with open_journal(journal) as opened:
        engine = Engine(Recorder(), opened, GradeRequest(problem=0, code=""), JUDGE)
        assert [each.sample for each in sorted(engine.run(entries), key=lambda e: e.index)] == [1, 0, 2, 3, 0]
    assert engine.samples.changed == 1


def test_two_runs_cannot_share_a_folder(journal):
    with open_journal(journal), pytest.raises(UsageError, match="Another"):
        grade(journal, CODES)


def test_a_journal_from_a_later_release_is_left_alone(journal):
    journal.parent.mkdir()
    journal.write_text(later := '{"format": 2}\nsomething else')
    with pytest.raises(UsageError, match="newer"):
        grade(journal, CODES)
    assert journal.read_text() == later


def test_without_an_output_folder_only_a_stopped_run_is_remembered(tmp_path):
    with pytest.raises(KeyboardInterrupt), passing_journal(tmp_path, "command") as stopped:
        stopped.add_result("key", result(2))
        raise KeyboardInterrupt
    with passing_journal(tmp_path, "command") as resumed, passing_journal(tmp_path, "command") as meanwhile:
        assert "key" in resumed and "key" not in meanwhile
    assert list(tmp_path.iterdir()) == []


def test_a_failed_request_is_named_and_has_a_result_that_counts_for_nothing(journal, tmp_path, capsys):
    failed = {"custom_id": "problem6", "response": {"status_code": 500, "body": {"error": "Overloaded"}}}
    write_jsonl(file := tmp_path / "rows.jsonl", [{"problem": 2, "code": CODES[0]}, failed])
    inputs = Inputs(discover([file], Fields(), tmp_path), Fields(), ProblemChoice())
    with open_journal(journal) as opened:
        engine = Engine(Recorder(), opened, GradeRequest(problem=0, code=""), JUDGE)
        assert grade_all(engine, inputs, ResultFiles(OutFolder(tmp_path / "out"), []), as_json=False) == 2
    assert "rows.jsonl:2: not graded: The request to the model failed: 'Overl" in capsys.readouterr().err
    assert row(report(str(tmp_path / "out"), "--problems", "2,6").stdout, "pass@1") == ["100.0%", "of", "1"]


def test_an_internal_error_exits_1(journal, tmp_path, capsys):
    (file := tmp_path / "problem2.py").write_text(CODES[0])
    inputs = Inputs(discover([file], Fields(), tmp_path), Fields(), ProblemChoice())
    with open_journal(journal) as opened:
        engine = Engine(Recorder("internal_error"), opened, GradeRequest(problem=0, code=""), JUDGE)
        assert grade_all(engine, inputs, None, as_json=False) == 1
    assert capsys.readouterr().out.startswith("internal_error")
