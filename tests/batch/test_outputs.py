import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import pytest

from app.batch.write.out_folder import OutFolder
from app.batch.write.outputs import JsonStream, ResultFiles
from tests.batch.helpers import graded, read_jsonl, result

pytestmark = pytest.mark.usefixtures("here")

NAMES = [
    "results.jsonl",
    "results.csv",
    "eval_results.json",
    "pass_at_k_results.json",
    "baseline_time_torch.json",
]
RUN = [
    result(2, speedup=0.5),
    result(2, "wrong_answer"),
    result(6, "compile_error"),
    result(9, "internal_error"),
]


def write(results, out="out", *, finish=True, inputs=()):
    Path(out, ".kerneljudge").mkdir(parents=True, exist_ok=True)
    files, rows = ResultFiles(OutFolder(Path(out), inputs), []), graded(results)
    for row in reversed(rows):
        files.add(row)
    if finish:
        files.finish()
    return files


def load(name):
    return json.loads(Path("out", name).read_text())


def test_results_are_on_disk_as_they_arrive_and_in_order_at_the_end():
    files = write(RUN, finish=False)
    assert [row["problem"] for row in read_jsonl(Path("out/results.jsonl").read_text())] == [9, 6, 2, 2]
    files.close()
    rows = read_jsonl(Path("out/results.jsonl").read_text())
    assert [(row["problem"], row["sample_id"]) for row in rows] == [(2, 0), (2, 1), (6, 0), (9, 0)]


def test_kernelbenchs_files():
    write(RUN)
    flags = {
        problem: [
            (entry["sample_id"], entry["compiled"], entry["correctness"], entry["runtime"])
            for entry in entries
        ]
        for problem, entries in load("eval_results.json").items()
    }
    assert flags == {"2": [(0, True, True, 4.0), (1, True, False, -1.0)], "6": [(0, False, False, -1.0)]}
    stats = load("eval_results.json")["2"][0]["runtime_stats"]
    assert stats == pytest.approx({"mean": 4, "std": 0.1, "min": 3.9, "max": 4.1, "num_trials": 2})
    assert {name: entry["mean"] for name, entry in load("baseline_time_torch.json")["level1"].items()} == {
        "2_Standard_matrix_multiplication_.py": 2,
        "6_Matmul_with_large_K_dimension_.py": -1,
    }
    assert load("pass_at_k_results.json")["averages"] == {"avg_pass@1": 0.25, "avg_pass@2": 1}


def test_kernelbenchs_script_finds_a_sample_0_and_the_default_baseline():
    files = ResultFiles(OutFolder(Path("out")), [])
    for row in graded([result(2), result(2), result(6, baseline_default_ms=1.5), result(6)]):
        files.add(replace(row, sample=row.index))
    files.finish()
    assert [entry["sample_id"] for entry in load("eval_results.json")["6"]] == [0, 3]
    assert [entry["mean"] for entry in load("baseline_time_torch.json")["level1"].values()] == [2, 1.5]


def test_an_unfinished_run_leaves_no_scores_of_the_run_before():
    write(RUN)
    write(RUN[:1], finish=False).close()
    assert not Path("out/eval_results.json").exists()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("ours_once", [False, True])
def test_a_file_that_we_did_not_write_is_never_replaced(name, ours_once):
    Path("out").mkdir()
    if ours_once:
        write(RUN)
    with Path("out", name).open("a") as file:
        file.write("mine")
    before = Path("out", name).read_bytes()
    write(RUN)
    write(RUN)
    assert Path("out", name).read_bytes() == before
    assert Path("out/kerneljudge", name).stat().st_size > 0
    assert not Path("out/kerneljudge-2").exists()


def test_a_link_and_an_input_are_not_replaced():
    write(RUN)
    Path("out/eval_results.json").unlink()
    Path("out/eval_results.json").symlink_to("../elsewhere")
    write(RUN[:1], inputs=[Path("out/results.jsonl")])
    assert len(read_jsonl(Path("out/results.jsonl").read_text())) == 4
    assert Path("out/eval_results.json").is_symlink() and not Path("elsewhere").exists()


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_the_files_of_a_killed_run_are_still_ours():
    write(RUN, finish=False)
    write(RUN)
    assert sorted(path.name for path in Path("out").iterdir()) == sorted([".kerneljudge", *NAMES])


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\n=1"])
def test_text_in_the_csv_is_never_a_formula(text):
    write([result(2, "invalid", message=text, source=text)])
    with open("out/results.csv", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["message"] == row["source"] == f"'{text}"


def test_json_is_printed_in_input_order_as_soon_as_it_can_be():
    printed = io.BytesIO()
    stream, rows = JsonStream(printed), graded([result(number) for number in range(1, 5)])
    seen = []
    for step in (
        lambda: stream.add(rows[1]),
        lambda: stream.add(rows[3]),
        lambda: stream.add(rows[0]),
        stream.close,
    ):
        step()
        seen.append([row["problem"] for row in read_jsonl(printed.getvalue().decode())])
    assert seen == [[], [], [1, 2], [1, 2, 4]]
