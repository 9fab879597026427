"""Tables as trainers and batch APIs write them."""

import csv
import json
import sys
from datetime import date
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.batch.engine import Engine
from app.batch.journal import open_journal
from app.batch.read.catalog import Catalog
from app.batch.read.choice import ProblemChoice
from app.batch.read.discovery import discover
from app.batch.read.fields import USUAL_NAMES, Fields
from app.batch.read.inputs import Inputs
from app.batch.read.items import Skipped
from app.batch.read.stops import CUT_OFF
from app.batch.selection import parse_selection, written
from app.batch.session import grade_all
from app.batch.write.out_folder import OutFolder
from app.batch.write.outputs import ResultFiles
from app.errors import UsageError
from kerneljudge import GradeRequest
from kerneljudge.messages import text_in
from problems.named import NamedProblem
from tests.batch.helpers import read_jsonl, reference, report, result, row, script, write_jsonl
from tests.batch.test_engine import JUDGE, Recorder
from tests.batch.test_inputs import generations, read, table, unreadable

pytestmark = pytest.mark.usefixtures("here")

CODE, DRAFT = script(), script("A")
ADDED = {
    "level2/8": NamedProblem("level2/8", reference(), "a", "8_Conv3d_Divide.py"),
    "mine/problem_3": NamedProblem("mine/problem_3", reference(), "b", "problem_3.py"),
}


def read_rows(*rows, **choice):
    write_jsonl("a.jsonl", [*rows, {"level": 1, "problem": 2, "code": ""}])
    return read("a.jsonl", catalog=Catalog(lambda: ADDED), **choice)[:-1]


def openai(text, reason):
    body = {"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": reason}]}
    return {"custom_id": "level1_problem_6", "response": {"status_code": 200, "body": body}, "error": None}


def openai_responses(text, reason):
    output = [
        {"type": "reasoning", "content": [{"type": "reasoning_text", "text": DRAFT}]},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]},
    ]
    body = {"output": output, "text": {"format": {}}, "incomplete_details": reason and {"reason": reason}}
    return {"custom_id": "problem-6", "response": {"status_code": 200, "body": body}}


def anthropic(text, reason):
    blocks = [
        {"type": "thinking", "thinking": DRAFT},
        *({"type": "text", "text": t} for t in (text[:9], text[9:])),
    ]
    message = {"type": "message", "role": "assistant", "content": blocks, "stop_reason": reason}
    return {"custom_id": "l1_p6", "result": {"type": "succeeded", "message": message}}


def gemini(text, reason):
    content = {"role": "model", "parts": [{"text": DRAFT, "thought": True}, {"text": text}]}
    return {"key": "level1/6", "response": {"candidates": [{"content": content, "finishReason": reason}]}}


def flat(text, reason):
    return {
        "problem": 6,
        "messages": [{"role": "user", "content": DRAFT}],
        "output": text,
        "stop_reason": reason,
    }


def sglang(text, reason):
    return {"problem": 6, "kernel": text, "meta_info": {"finish_reason": {"type": reason}}}


def conversation(text, reason):
    said = [("assistant", DRAFT), ("user", "Again."), ("assistant", text), ("user", "Thanks.")]
    messages = [{"role": role, "content": [{"type": "text", "text": words}]} for role, words in said]
    return {"problem": 6, "messages": messages, "truncated": reason}


@pytest.mark.parametrize(
    ("shape", "finished", "cut"),
    [
        (openai, "stop", "length"),
        (openai_responses, None, "max_output_tokens"),
        (anthropic, "end_turn", "max_tokens"),
        (gemini, "STOP", "MAX_TOKENS"),
        (flat, "stop", "length"),
        (sglang, "stop", "length"),
        (conversation, False, True),
    ],
)
def test_the_answer_is_read_and_one_that_hit_the_length_limit_is_not(shape, finished, cut):
    entries = read_rows(shape(CODE, finished), shape(CODE, cut))
    assert generations(entries) == [(6, None, CODE), (6, None, "")]
    assert [entry.refusal for entry in entries] == [None, CUT_OFF.message]


def test_a_field_that_the_user_names_is_still_cut_off():
    (entry,) = read_rows(openai(CODE, "length"), fields=["code=response.body.choices.0.message.content"])
    assert entry.refusal == CUT_OFF.message


def test_several_responses_are_several_samples():
    entries = read_rows({"problem": 2, "responses": [CODE, DRAFT], "finish_reasons": ["stop", "length"]})
    assert [(entry.source, entry.code) for entry in entries] == [("a.jsonl:1[0]", CODE), ("a.jsonl:1[1]", "")]


@pytest.mark.parametrize(
    "failed",
    [
        {"response": None, "error": {"code": "batch_expired", "message": "Too late"}},
        {"response": {"status_code": 500, "body": {"error": {"message": "Too late"}}}},
        {"result": {"type": "errored", "error": {"type": "error", "error": {"message": "Too late"}}}},
        {"error": {"code": 4, "message": "Too late"}},
        {"response": {"error": {"code": 4, "message": "Too late"}}},
        {"request": {}, "status": "Too late", "response": {}, "problem_id": 2},
        {"response": {"status_code": 200, "body": {"output": [], "error": {"message": "Too late"}}}},
    ],
)
def test_a_request_that_failed_is_no_failure_of_the_model(failed):
    (entry,) = read_rows({"custom_id": "problem_2", **failed})
    assert (entry.problem.key, entry.code, entry.refusal) == ("level1/2", "", None)
    assert entry.failure == "The request to the model failed: 'Too late'."


@pytest.mark.parametrize("text", [DRAFT, "", None])
@pytest.mark.parametrize(
    ("shape", "reason", "failed"),
    [
        (openai, "length", False),
        (openai, "content_filter", False),
        (openai, "tool_calls", False),
        (openai, "abort", True),
        (openai, "error", True),
        (openai_responses, "content_filter", False),
        (openai_responses, "a_reason_of_tomorrow", False),
        (anthropic, "refusal", False),
        (anthropic, "pause_turn", False),
        (gemini, "SAFETY", False),
        (gemini, "RECITATION", False),
        (flat, "content_filter", False),
        (sglang, "abort", True),
    ],
)
def test_no_draft_is_graded_after_any_stop(shape, reason, failed, text):
    (entry,) = read_rows(shape((text or "") if shape is anthropic else text, reason))
    said, unsaid = (entry.failure, entry.refusal) if failed else (entry.refusal, entry.failure)
    assert (entry.code, unsaid) == ("", None)
    assert reason in said


@pytest.mark.parametrize(
    "row",
    [
        flat(CODE, "max_turns"),
        flat(CODE, "tool_calls"),
        flat(CODE, "error") | {"finish_reason": "stop"},
        {"problem": 6, "response": {"text": CODE, "finish_reason": "stop", "stop_reason": "</answer>"}},
        {"problem": 6, "key": "a", "code": CODE, "error": "An earlier judge's.", "eval": {"error": "Too."}},
        {"recordId": "problem_6", "modelOutput": anthropic(CODE, "end_turn")["result"]["message"]},
    ],
)
def test_what_only_looks_like_a_stop_is_graded(row):
    (entry,) = read_rows(row)
    assert (entry.code, entry.refusal, entry.failure) == (CODE, None, None)


@pytest.mark.parametrize(("truth", "key"), [("level2/8", "level2/8"), (6, "level1/6"), ("6", "level1/6")])
def test_verls_ground_truth_may_name_the_problem(truth, key):
    (entry,) = read_rows({"input": "A prompt.", "output": CODE, "gts": truth, "score": 0, "step": 3})
    assert entry.problem.key == key


def test_a_rows_entry_point_names_its_classes():
    source = "class Model: size = 3\nclass Net:\n    def size(self): return Model.size\ndef get_inputs(): ..."
    (entry,) = read_rows({"python_code": source, "entry_point": "Net", "response": "class NetNew: ..."})
    exec(entry.problem.reference, defined := {})
    assert defined["Model"] is defined["Net"] and defined["Model"]().size() == 3
    assert entry.code == "class ModelNew: ..."


@pytest.mark.parametrize(
    ("cells", "key"),
    [
        ({"task_id": "level1_problem_17"}, "level1/17"),
        ({"task_id": "level1_5_Matrix_scalar_multiplication"}, "level1/5"),
        ({"task_id": "KernelBench/level2/8_Conv3d_Divide.py"}, "level2/8"),
        ({"problem": "10_3D_tensor_matrix_multiplication"}, "level1/10"),
        ({"problem": "level_2_8_sample_3"}, "level2/8"),
        ({"problem": "mine/problem_3"}, "mine/problem_3"),
        ({"problem_id": 8, "problem_name": "8_Conv3d_Divide.py"}, "level2/8"),
        ({"problem_id": 8, "problem_name": "conv3d divide"}, "level2/8"),
        ({"problem_id": 8, "name": "8_Conv3d_Divide"}, "level2/8"),
        ({"problem_id": 8, "task_id": "level2/8"}, "level2/8"),
        ({"problem_id": 8, "task_id": 512, "name": "2024_first_try"}, "level1/8"),
        ({"problem_id": 8, "metadata": {"level": "hard", "problem": "A riddle."}}, "level1/8"),
        ({"extra_info": {"level": 2, "problem_id": 8}}, "level2/8"),
    ],
    ids=str,
)
def test_the_problem_that_a_row_names(cells, key):
    assert read_rows(cells | {"code": CODE})[0].problem.key == key


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"task_id": "1_17"}, "'1_17', not a whole number"),
        ({"task_id": "problem_2_or_problem_6"}, "problem as both 2 and 6"),
        ({"level": 1, "task_id": "level2_problem_8"}, "level as both 1 and 2"),
        ({"problem_id": 2, "problem_name": "8_Conv3d_Divide.py"}, "problem as both 2 and 8"),
        ({"problem_id": 9, "problem_name": "9_ResNet18.py"}, "give --level N"),
        ({"level": 1, "problem_name": "8_Conv3d_Divide.py"}, "a problem of level 2"),
        ({"custom_id": "request-7"}, "no problem number"),
    ],
    ids=str,
)
def test_a_problem_in_doubt_is_refused(cells, cause):
    assert cause in unreadable(read_rows(cells | {"code": CODE}))["a.jsonl:1"]


def test_a_missing_level_is_not_level_1_among_rows_of_another():
    entries = read_rows(*({"level": level, "problem": 8, "code": CODE} for level in (None, 2, "")))
    assert generations(entries) == [("level2/8", None, CODE)]
    assert all("gives no level" in reason for reason in unreadable(entries).values())


def test_the_level_comes_from_the_row_then_the_option_then_the_folder():
    Path("my_level3_run").mkdir()
    write_jsonl(
        rows := "my_level3_run/a.jsonl", [{"problem": 5, "code": "", **more} for more in ({}, {"level": 4})]
    )
    assert [entry.unknown_key for entry in read(rows)] == ["level3/5", "level4/5"]
    assert [entry.unknown_key for entry in read(rows, level=2)] == ["level2/5", "level4/5"]


@pytest.mark.parametrize(
    "document",
    [
        {"meta": {"model": "m"}, "levels": {"1": {"8": {"response": CODE}}, "2": {"8": {"response": CODE}}}},
        {"level1": [{"problem": 8, "code": CODE}], "level_2": [{"problem": 8, "code": CODE}]},
        {"results": {"level1/8": CODE, "level2_problem_8": [CODE]}},
    ],
)
def test_rows_inside_objects_keep_their_level(document):
    Path("a.json").write_text(json.dumps(document, indent=1))
    entries = read("a.json", catalog=Catalog(lambda: ADDED))
    assert generations(entries) == [(8, None, CODE), ("level2/8", None, CODE)]


def test_numbers_within_numbers_are_refused():
    Path("a.json").write_text(json.dumps({"1": {"2": {"code": CODE}}}))
    with pytest.raises(UsageError, match="levels and problems, or problems and samples"):
        read("a.json")


def test_a_kernel_and_its_response_are_one_sample():
    Path("run").mkdir()
    for name in ("0_kernel.py", "0_response.txt", "0_prompt.txt", "1_response.txt"):
        Path(f"run/level_1_problem_2_solution_{name}").write_text(name)
    assert generations(read("run")) == [(2, 0, "0_kernel.py"), (2, 1, "1_response.txt")]


def test_an_empty_shard_and_a_nul_cost_only_themselves():
    Path("run").mkdir()
    for name in ("0.jsonl", "1.parquet"):
        Path("run", name).touch()
    Path("run/2.csv").write_text(table([{"problem": 2, "code": code} for code in ("a\0b", CODE)]))
    assert generations(read("run")) == [(2, None, "a\0b"), (2, None, CODE)]


def test_verls_parquet(monkeypatch):
    rows = [
        {
            "prompt": [{"role": "user", "content": "Write. " * 500}],
            "reward_model": {"style": "rule", "ground_truth": reference()},
            "extra_info": {"level": 2, "problem_id": 9, "made": date(2025, 1, 2), "loss": float("nan")},
            "responses": [CODE, DRAFT],
        }
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "a.parquet")
    entries = read("a.parquet")
    assert generations(entries) == [("level2/9", None, CODE), ("level2/9", None, DRAFT)]
    assert entries[0].problem.reference == reference()
    assert entries[0].metadata == {
        "reward_model.style": "rule",
        **{f"extra_info.{name}": value for name, value in rows[0]["extra_info"].items()},
        "extra_info.made": "2025-01-02",
        "extra_info.loss": None,
    }
    Path("cut.parquet").write_bytes(Path("a.parquet").read_bytes()[:-20])
    with pytest.raises(UsageError, match="cannot be read as Parquet"):
        read("cut.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UsageError, match=r"kerneljudge\[parquet\]"):
        read("a.parquet")


NAMES = st.sampled_from(
    [
        *(names[0] for names in USUAL_NAMES.values()),
        *"custom_id key name result response responses status_code body choices message content type".split(),  # noqa: SIM905
        *("text", "role", "error", "finish_reason", "metadata", "levels", "problem_key", "1"),
    ]
)
LEAVES = st.none() | st.integers(-1, 200) | st.floats() | st.text(max_size=6) | st.just("level2/8_A.py")
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3)
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(NAMES, VALUES, max_size=5))
def test_any_row_is_graded_skipped_or_reported(cells):
    assert read_rows(cells)


@given(
    st.sets(
        st.sampled_from(["level1", "level2", "mine"]).flatmap(
            lambda s: st.sampled_from([f"{s}/{n}" for n in (1, 2, 3, 10, "a")])
        ),
        min_size=1,
    )
)
def test_a_set_of_problems_reads_back_as_it_was_written(keys):
    assert parse_selection(written(keys)).keys == keys


def test_only_the_problems_that_were_asked_for_are_graded():
    rows = [{"problem": key, "code": CODE} for key in (1, 3, "level2/8")]
    first, other, last = read_rows(*rows, selection=parse_selection("1-2,level2"))
    assert (first.problem.key, other, last.problem.key) == (
        "level1/1",
        Skipped("for other problems"),
        "level2/8",
    )


class ByNote(Recorder):
    """A script's first comment is its speedup, and 0 is a wrong answer."""

    def add(self, job):
        speedup = float(job.request.code.partition("#")[2].split()[0])
        self.pending.append(
            (job.key, result(job.request.problem, "correct" if speedup else "wrong_answer", speedup))
        )


def grade_rows(rows):
    write_jsonl("a.jsonl", rows)
    files = discover([Path("a.jsonl")], Fields(), Path.cwd())
    inputs = Inputs(files, Fields(), ProblemChoice(), {"precision": "tf32", "timeout": 10.0})
    inputs.check()
    with open_journal((folder := OutFolder(Path("out"))).journal) as journal:
        engine = Engine(ByNote(), journal, GradeRequest(problem=0, code=""), JUDGE)
        assert grade_all(engine, inputs, ResultFiles(folder, [], inputs.columns), as_json=False) == 0
    return read_jsonl(Path("out/results.jsonl").read_text())


def test_other_columns_reach_the_results_and_what_does_not_is_pointed_out(capsys):
    shared = {"problem": 2, "code": script(note=0), "prompt": "x" * 5000, "precision": "bf16", "timeout": 10}
    lines = grade_rows([shared | {"note": note} for note in ("=1+1", ["a"])])
    assert [line["metadata"] for line in lines] == [
        {"precision": "bf16", "timeout": 10, "note": note} for note in ("=1+1", ["a"])
    ]
    with open("out/results.csv", newline="") as file:
        cells = list(csv.DictReader(file))
    assert [each["metadata.note"] for each in cells] == ["'=1+1", '["a"]']
    assert cells[0]["feedback"] == lines[0]["feedback"] and "answer is wrong" in lines[0]["feedback"]
    said = capsys.readouterr().err
    assert said.count("precision is not used") == said.count("column prompt") == 1 and "timeout" not in said


@pytest.mark.parametrize("label", ["sample_id", "uid"])
def test_trajectories_are_scored_by_a_turn_and_grouped_by_a_column(label):
    speedups = {(0, "B", 0): 0, (1, "A", 0): 3, (0, "B", 1): 1.2, (1, "A", 1): 0}
    lines = grade_rows(
        {"problem": 2, label: sample, "model": model, "turn": turn, "code": script(note=speedup)}
        for (sample, model, turn), speedup in speedups.items()
    )
    assert [(line["sample_id"], line["turn"]) for line in lines] == [(0, 0), (1, 0), (0, 1), (1, 1)]
    entries = json.loads(Path("out/eval_results.json").read_text())["2"]
    assert [entry["correctness"] for entry in entries] == [True, False]

    last, best = report("out").stdout, report("out", "--turn", "best").stdout
    assert (row(last, "Correct rate")[0], row(best, "Correct rate")[0]) == ("1/2", "2/2")
    assert (row(last, "Best of 2: fast_2")[0], row(best, "Best of 2: fast_2")[0]) == ("0.0%", "100.0%")
    for column, expected in (
        ("model", {"out, model=A": 0, "out, model=B": 1}),
        ("turn", {"out, turn=0": 0, "out, turn=1": 1}),
    ):
        groups = read_jsonl(report("out", "--by", column, "--json").stdout)
        assert {each["run"]: each["ranked"]["fast_p"]["1"]["value"] for each in groups} == expected
    assert "Try one of level, turn, " in report("out", "--by", "nothing").stderr


def test_a_kernel_that_the_prompt_quotes_is_no_answer():
    asked = {"role": "user", "content": CODE}
    assert [text_in(each) for each in (asked, [asked], [asked, asked])] == ["", "", ""]
    assert text_in([asked, {"role": "assistant", "content": DRAFT}, asked]) == DRAFT
