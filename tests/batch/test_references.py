"""Batches against references: finding them, keeping them apart, and the real command."""

import json
from pathlib import Path

import pytest
import torch

from app.batch.engine import Engine
from app.batch.journal import open_journal
from app.batch.read.catalog import Catalog
from app.batch.read.choice import ProblemChoice
from app.batch.read.discovery import discover
from app.batch.read.fields import Fields
from app.batch.read.inputs import Inputs
from app.batch.read.items import Generation, Skipped
from app.batch.saved_failures import SavedFailures
from app.batch.selection import parse_selection
from kerneljudge import GradeRequest, Verdict
from kerneljudge.problem_keys import key_of_file
from kerneljudge.result import Mismatch, result_for
from problems.named import BUILT_IN, NamedProblem
from tests.batch.helpers import kerneljudge, read_jsonl, reference, write_jsonl
from tests.batch.test_engine import JUDGE, Recorder
from tests.batch.test_inputs import read, unreadable

pytestmark = pytest.mark.usefixtures("here")

SAME = "class ModelNew(Model):\n    pass\n"
WRONG = "class ModelNew(Model):\n    def forward(self, x):\n        return x + 1\n"


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def keys(entries):
    return [entry.problem.key for entry in entries if isinstance(entry, Generation)]


def test_a_run_inside_a_checkout_finds_its_references_and_keeps_the_built_in_ones():
    write_files({f"kb/KernelBench/{name}.py": reference(name) for name in ("level1/2_A", "level2/7_B")})
    names = ("1_problem_2", "2_problem_7", "2_problem_8")
    write_files({f"kb/runs/r/level_{name}_sample_0_kernel.py": SAME for name in names})
    built_in, found, unknown = read("kb/runs/r")
    assert (built_in.problem.key, built_in.problem.reference) == ("level1/2", None)
    assert (found.problem.reference, found.problem.file_name) == (reference("level2/7_B"), "7_B.py")
    assert unknown == Skipped("for problems that are not known", "level2/8")


def test_an_added_problem_is_found_by_its_key():
    added = NamedProblem("mine/relu", reference(), "abc")
    write_jsonl("a.jsonl", [{"problem": "mine/relu", "code": SAME}])
    assert read("a.jsonl", catalog=Catalog(lambda: {added.key: added}))[0].problem is added


@pytest.mark.parametrize("column", ["reference", "reference_code", "ref_code", "ref_arch_src"])
def test_rows_share_one_copy_of_the_reference_that_they_carry(column):
    write_jsonl("a.jsonl", [{column: reference(), "code": SAME, **more} for more in ({}, {"problem": 30})])
    unnamed, named = read("a.jsonl")
    assert keys([unnamed, named]) == [f"reference/sha-{unnamed.problem.sha256[:10]}", "level1/30"]
    assert unnamed.problem.reference is named.problem.reference and named.problem.reference == reference()
    assert named.metadata == {}


def test_a_selection_also_holds_for_references_that_name_no_problem():
    write_jsonl(
        "a.jsonl", [{"reference": reference(), "code": SAME, **more} for more in ({}, {"problem": 30})]
    )
    unnamed, named = keys(read("a.jsonl"))
    for key in (unnamed, named):
        assert keys(read("a.jsonl", selection=parse_selection(key))) == [key]


def test_a_run_that_is_skipped_whole_says_which_problems_it_has(settings):
    write_files({f"r/level_2_problem_{number}_sample_0_kernel.py": SAME for number in (7, 8)})
    run = kerneljudge(settings, "grade", "r", "--problems", "7", "--device", "cpu")
    assert "The input has level2/7-8." in run.stderr


def test_a_reference_among_its_solutions_is_not_one_of_them(here):
    write_files({"op/reference.py": reference(), "op/a.py": SAME})
    found = discover([Path("op")], Fields(), here, reference=here / "op/reference.py")
    assert [file.source for file in found] == ["op/a.py"]


@pytest.mark.parametrize(
    ("name", "told"), [("level_2_problem_7", True), ("problem8", True), ("problem7", False), ("a", False)]
)
def test_a_script_is_never_graded_as_another_problem_in_silence(here, name, told):
    write_files({f"{name}.py": SAME})
    files = discover([Path(f"{name}.py")], Fields(), here)
    inputs = Inputs(files, Fields(), ProblemChoice(problem="level1/7"))
    inputs.check()
    assert keys(inputs) == ["level1/7"]
    assert ["graded as level1/7" in notice for notice in inputs.notices] == [True] * told


def test_two_references_never_share_a_key():
    sources = [reference("x"), reference("-x"), reference("x"), None, "#" * 300_000]
    write_jsonl("a.jsonl", [{"problem": 2, "reference": source, "code": SAME} for source in sources])
    entries = read("a.jsonl")
    assert keys(entries) == ["level1/2", f"level1/2+sha-{entries[1].problem.sha256[:10]}", "level1/2"]
    assert "gives none" in unreadable(entries)["a.jsonl:4"] and "256 KiB" in unreadable(entries)["a.jsonl:5"]


@pytest.mark.parametrize(
    ("path", "key"),
    [("level2/076_Gemm.py", "level2/76"), ("my refs/3d conv.py", "my_refs/3d_conv"), ("/.a.py", "_/_a")],
)
def test_the_key_of_a_file(path, key):
    assert key_of_file(Path(path)) == key


class FaultyFirst(Recorder):
    def add(self, job):
        self.asked.append(job)
        fault = {"fault": "reference"} if job.request.problem == "a/0" else {}
        verdict = Verdict.INTERNAL_ERROR if fault else Verdict.WRONG_ANSWER
        self.pending.append((job.key, result_for(job.request, verdict, "Why.", **fault)))


def test_interleaved_samples_are_fed_by_reference(here):
    problems = [Catalog().carried(reference(f"x * {n}"), f"a/{n}") for n in range(3)]
    entries = [Generation("", problem, None, f"{SAME}# {n}") for n in range(5) for problem in problems]
    with open_journal(here / "state/journal") as journal:
        engine = Engine(backend := FaultyFirst(), journal, GradeRequest(problem=0, code=""), JUDGE)
        results = sorted(engine.run(entries), key=lambda each: each.index)
    assert [job.request.problem for job in backend.asked] == ["a/0"] * 5 + ["a/1"] * 5 + ["a/2"] * 5
    assert [each.result.fault for each in results] == ["reference", None, None] * 5


def test_a_run_of_several_levels_with_a_bad_reference(settings):
    references = {
        "level2/7_Relu": reference(),
        "level2/8_Bad": "import nowhere",
        "level3/7_Tanh": reference("x.tanh()"),
    }
    kernels = {
        (2, 7, 0): SAME,
        (2, 7, 1): WRONG,
        (2, 8, 0): SAME,
        (2, 8, 1): WRONG,
        (3, 7, 0): SAME,
        (3, 9, 0): SAME,
    }
    write_files({f"KernelBench/{name}.py": source for name, source in references.items()})
    write_files(
        {"runs/r/level_{}_problem_{}_sample_{}_kernel.py".format(*n): code for n, code in kernels.items()}
    )
    run = kerneljudge(settings, "grade", "runs/r", "--device", "cpu", "--out", "out")
    assert run.returncode == 2 and (run.stdout + run.stderr).count("nowhere") == 1
    assert "Not known: level3/9. Add references with `kerneljudge problems add" in run.stderr
    rows = read_jsonl(Path("out/results.jsonl").read_text())
    assert [(row["problem_key"], row["verdict"], row["fault"]) for row in rows] == [
        ("level2/7", "correct", None),
        ("level2/7", "wrong_answer", None),
        *[("level2/8", "internal_error", "reference")] * 2,
        ("level3/7", "correct", None),
    ]
    assert sorted(file.read_text() for file in Path("out/.kerneljudge/references").iterdir()) == sorted(
        references.values()
    )
    for level, name in (("level2", "7_Relu.py"), ("level3", "7_Tanh.py")):
        assert list(json.loads(Path("out", level, "eval_results.json").read_text())) == ["7"]
        assert list(json.loads(Path("out", level, "baseline_time_torch.json").read_text())[level]) == [name]

    alone = ["runs/r/level_3_problem_9_sample_0_kernel.py", "--reference", "KernelBench/level2/7_Relu.py"]
    kerneljudge(settings, "grade", *alone, "--dtype", "bf16", "--device", "cpu", "--out", "out", check=True)
    (row,) = read_jsonl(Path("out/results.jsonl").read_text())
    assert (row["problem_key"], row["verdict"], row["dtype"]) == ("level2/7", "correct", "bf16")
    assert list(Path("out").rglob("eval_results.json")) == [Path("out/eval_results.json")]


NET = """import torch
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.dropout = torch.nn.Linear(32, 32).half(), torch.nn.Dropout(0.5)
    def forward(self, x):
        return self.dropout(self.linear(x))
def get_inputs():
    return [torch.rand(64, 32).half()]
def get_init_inputs():
    return []
"""


def test_a_reference_keeps_its_class_and_types_in_eval_mode_and_a_wrong_answer_can_be_repeated(settings):
    answer = NET.partition("def get_inputs")[0].replace("Net", "NetNew").replace("self.dropout(", "(")
    write_files({"net.py": NET, "right.py": answer, "wrong.py": answer.replace("linear(x)", "linear(-x)")})
    options = ["--reference", "net.py", "--entry-point", "Net", "--mode", "eval", "--device", "cpu"]
    arguments = [
        "grade",
        "right.py",
        "wrong.py",
        *options,
        "--out",
        "out",
        "--json",
        "--save-failure",
        "saved",
    ]
    right, wrong = read_jsonl(kerneljudge(settings, *arguments, check=True).stdout)
    assert (right["verdict"], right["dtype"], right["mode"]) == ("correct", "fp16", "eval")
    assert "saved_failure" not in right and wrong["reward"] == 0
    call, weights = (torch.load(Path(wrong["saved_failure"], name)) for name in ("failure.pt", "weights.pt"))
    repeated = call["inputs"][0].double() @ weights["linear.weight"].double().T + weights["linear.bias"]
    assert torch.allclose(repeated, call["truth"][0].double(), atol=1e-3)
    assert "eval mode" in kerneljudge(settings, "prompt", *options, check=True).stdout


def test_a_kept_wrong_answer_is_graded_again_only_if_its_failing_call_is_missing(here):
    mismatch = Mismatch(trial="own", index=[0], expected=1, got=2, wrong_share=1, heatmap=[])
    entries, failures = [Generation("", BUILT_IN["level1/2"], None, SAME)], SavedFailures(here / "saved")

    def gradings(failures):
        backend = Recorder("wrong_answer", lambda result: setattr(result, "mismatch", mismatch))
        with open_journal(here / "state/journal") as journal:
            list(Engine(backend, journal, GradeRequest(problem=0, code=""), JUDGE, failures).run(entries))
        return len(backend.asked)

    assert [gradings(None), gradings(None), gradings(failures)] == [1, 0, 1]
    key = read_jsonl((here / "state/journal").read_text())[-1]["key"]
    write_files({failures.folder(key) / "failure.pt": ""})
    assert gradings(failures) == 0
