import json
import shutil
from pathlib import Path
from unittest.mock import ANY

import pytest

from tests.batch.helpers import read_jsonl, report, result, row
from tests.batch.test_outputs import write

pytestmark = pytest.mark.usefixtures("here")

OURS = [result(1, speedup=1.6), result(2, "wrong_answer", message="Off by one."), result(3, ranked=False)]
THEIRS = {
    1: {"sample_id": 0, "compiled": True, "correctness": True, "metadata": {}, "runtime": 4.0},
    2: {"sample_id": 0, "compiled": True, "correctness": True, "metadata": {}, "runtime": 1.0},
    3: {"sample_id": 0, "compiled": False, "correctness": False, "metadata": {"error": "No memory"}},
    50: {"sample_id": 0, "compiled": True, "correctness": True, "metadata": {}, "runtime": 1.0},
}
SHAPES = {
    "lists": {problem: [entry] for problem, entry in THEIRS.items()},
    "objects": THEIRS,
    "flat": [{"problem_id": problem, **entry} for problem, entry in THEIRS.items()],
}


def publish(folder, shape="lists"):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "eval_results.json").write_text(json.dumps(SHAPES[shape]))


def test_runs_stand_side_by_side_on_one_set_of_problems():
    write(OURS, "a")
    write([result(4, speedup=3), result(4, "internal_error")], "b")
    output = report("a", "b").stdout
    assert row(output, "fast_1.5") == ["1/4", "(25.0%)", "1/4", "(25.0%)"]
    assert row(output, "Not scored: internal_error") == ["0", "1"]
    assert row(report("a", "b", "--problems", "1-2").stdout, "fast_0") == ["1/2", "(50.0%)", "0/2", "(0.0%)"]
    (scores,) = read_jsonl(report("a", "--problems", "all", "--json").stdout)
    assert scores["ranked"]["fast_p"]["0"] == {"count": 1, "total": 18, "value": 1 / 18, "interval": ANY}


@pytest.mark.parametrize("shape", SHAPES)
def test_kernelbenchs_verdicts_in_the_same_folder_are_compared_with_ours(shape):
    publish("run", shape)
    write(OURS, "run")
    output = report("run").stdout
    differences = [" ".join(line.split()) for line in output.partition("Different verdicts")[2].splitlines()]
    assert differences[3:] == [
        "2 0 wrong_answer: Off by one. correct",
        "3 0 correct not compiled: No memory",
        "They differ on 2 of the 3 samples that both judged.",
    ]


def test_kernelbenchs_speedups_are_unknown_until_a_baseline_is_given():
    publish("run")
    output = report("run").stdout
    assert row(output, "fast_1") == ["-"] and "--baseline" in output
    Path("times.json").write_text(
        json.dumps({"level1": {"1_a.py": {"mean": 2}, "2_b.py": {"mean": 2}, "50_c.py": {"mean": 0.5}}})
    )
    assert row(report("run", "--baseline", "times.json").stdout, "fast_1") == ["1/4", "(25.0%)"]


def test_a_copy_of_a_run_without_its_hidden_folder_reads_the_same():
    write(OURS, "a")
    shutil.copytree("a", "copy/a", ignore=shutil.ignore_patterns(".*"))
    assert report("copy/a").stdout == report("a").stdout


def test_an_unfinished_run_and_a_torn_line_are_pointed_out():
    write(OURS, "a", finish=False).close()
    with open("a/results.jsonl", "a") as file:
        file.write('{"sample_id": 0, "verd')
    output = report("a").stdout
    assert "unfinished" in output and "results.jsonl:4" in output


def test_a_message_cannot_drive_the_terminal():
    write([result(2, "runtime_error", message="\x1b[H[/bold]gone")], "a")
    output = report("a").stdout
    assert "\x1b" not in output and "[/bold]gone" in output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone"], "No such file"),
        (["."], "has no results.jsonl"),
        (["mine.json"], "is not KernelBench's"),
        (["a", "--problems", "x"], "such as 1-6,9"),
        (["a", "--problems", "1-999999999"], "ranges of up to 1000"),
        (["a", "--html", "mine.json"], "is not a kerneljudge report"),
        (["a", "--k", "0"], "whole numbers from 1"),
        (["a", "--p", "1,nan"], "speedups from 0"),
        (["a", "--json", "--format", "csv"], "not both"),
        (["http://127.0.0.1/submissions"], "A batch's address is like"),
        (["second"], "levels 2 and 3"),
    ],
)
def test_bad_usage_names_its_cause(arguments, cause):
    write(OURS, "a")
    publish("second")
    Path("second/level_2_problem_1_sample_0_kernel.py").touch()
    Path("second/level_3_problem_1_sample_0_kernel.py").touch()
    Path("mine.json").write_text("[1]")
    outcome = report(*arguments)
    assert (outcome.exit_code, outcome.stdout) == (2, "") and cause in outcome.stderr
    assert Path("mine.json").read_text() == "[1]"


def test_the_page_needs_no_other_file_and_draws_each_run(here, browser):
    write([*OURS, result(4, "runtime_error", message="<img src=x>")], "a")
    write([result(1, speedup=0.3)], "b")
    assert [report("a", "b", "--html", "report.html").exit_code for _ in range(2)] == [0, 0]
    page = browser.new_page()
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((here / "report.html").as_uri())
    strokes = page.eval_on_selector_all(".plot .curve", "all => all.map(c => getComputedStyle(c).stroke)")
    assert len(strokes) == 4 and len(set(strokes)) == 2 and "none" not in strokes
    assert page.get_by_role("cell", name="<img src=x>").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert len(fetched) == 1


def test_every_level_is_scored_and_kernelbenchs_files_say_which():
    write([result(1, speedup=2), result("level2/1", "wrong_answer"), result("mine/a", speedup=2)], "a")
    (scores,) = read_jsonl(report("a", "--json").stdout)
    assert list(scores["problems"]) == ["1", "level2/1", "mine/a"]
    assert row(report("a").stdout, "a: level2")[2] == "0/1"
    assert row(report("a", "--by", "level").stdout, "fast_1")[::2] == ["1/1", "0/1", "1/1"]
    groups = [each["run"] for each in read_jsonl(report("a", "--by", "problem", "--json").stdout)]
    assert groups == ["a, problem=1", "a, problem=level2/1", "a, problem=mine/a"]
    assert list(read_jsonl(report("a/level2", "--json").stdout)[0]["problems"]) == ["level2/1"]
    publish("my_level3_run")
    assert "Problems that count: level3/1-3, 50." in report("my_level3_run").stdout


def test_dtypes_and_references_are_never_mixed():
    results = [result("a/1", reference_sha256=sha * 64) for sha in "bc"] + [
        result("a/1", dtype="fp16", reference_sha256="b" * 64)
    ]
    Path("all.jsonl").write_text("".join(each.model_dump_json() + "\n" for each in results))
    outcome = report("all.jsonl", "--json")
    tried = {
        run["run"]: [
            key for key, tally in run["problems"].items() if tally["kernelbench"]["fast_p"]["0"]["count"]
        ]
        for run in read_jsonl(outcome.stdout)
    }
    assert len(tried.pop("all")) == 3
    assert tried == {"all, fp16": ["a/1"], "all, fp32": ["a/1+sha-bbbbbbbbbb", "a/1+sha-cccccccccc"]}
    assert "More than one reference has the key a/1" in outcome.stderr
    write(results[:1], "b")
    write(results[1:2], "c")
    assert "different references for a/1" in report("b", "c").stdout


@pytest.mark.parametrize(("card", "warned"), [("NVIDIA H100", False), ("NVIDIA L40S", True)])
def test_a_baseline_from_another_gpu_is_pointed_out(card, warned):
    Path("run").mkdir()
    Path("run/eval_results.json").write_text(json.dumps({1: THEIRS[1] | {"metadata": {"hardware": "H100"}}}))
    Path("times.json").write_text(json.dumps({"level1": {"1_a.py": {"mean": 2, "hardware": card}}}))
    assert ("Warning" in report("run", "--baseline", "times.json").stdout) == warned


def test_a_run_that_was_only_built_has_a_compile_rate():
    built = [result(1, verdict) for verdict in ("compiled", "compiled", "compiled", "compile_error")]
    lines = (
        each.model_copy(update={"problem": None, "problem_key": None}).model_dump_json() for each in built
    )
    Path("built.jsonl").write_text("\n".join(lines))
    assert row(report("built.jsonl").stdout, "Compile rate") == ["3/4", "(75.0%)"]


def save_trajectories(label="sample"):
    """As a client's loop would, which stops at a success: 11 of 16 have one in turn 0, and 14 in turn 1."""
    lines = []
    for turn, trajectories in enumerate([range(16), range(11, 16)]):
        for n in trajectories:
            metadata = {"turn": turn, label: n % 4 if label == "sample" else f"t{n}"}
            verdict = "correct" if n < (11, 14)[turn] else "wrong_answer"
            lines.append(result(1 + n // 4, verdict, metadata=metadata).model_dump_json())
    Path("saved.jsonl").write_text("\n".join(lines))


@pytest.mark.parametrize("label", ["sample", "Sample ID", "trajectory_id"])
def test_a_clients_results_are_trajectories_by_their_metadata(label):
    save_trajectories(label)
    (scores,) = read_jsonl(report("saved.jsonl", "--json").stdout)
    assert (scores["samples"], scores["kernelbench"]["pass_at_k"]["1"]["value"]) == (16, 14 / 16)


def test_a_solved_trajectory_still_counts_in_later_turns():
    save_trajectories()
    assert row(report("saved.jsonl", "--by", "turn").stdout, "Correct rate")[::2] == ["11/16", "14/16"]
    output = report("saved.jsonl", "--html", "page.html").stdout
    assert [row(output, f"saved: turn {turn}")[2] for turn in (0, 1)] == ["11/16", "14/16"]
    assert Path("page.html").read_text().count(">Correct rate after each turn<") == 2


def test_a_problem_that_one_run_shows_to_be_weak_is_left_out_of_every_runs_ranked_scores():
    write([result(1), result("a/weak", ranked=False, weak=True)], "a")
    write([result(1), result("a/weak", "compile_error")], "b")
    assert [run["ranked"]["correct"]["total"] for run in read_jsonl(report("a", "b", "--json").stdout)] == [
        1,
        1,
    ]
