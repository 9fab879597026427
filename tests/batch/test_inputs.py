import csv
import gzip
import io
import json
from functools import partial
from pathlib import Path

import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.batch.read import csv_rows, json_values, parquet_rows
from app.batch.read.choice import ProblemChoice
from app.batch.read.discovery import discover
from app.batch.read.fields import Fields
from app.batch.read.inputs import Inputs
from app.batch.read.items import Generation, Skipped, Unreadable
from app.batch.read.names import Identifiers, identifiers_in
from app.batch.read.tables import table_rows
from app.errors import UsageError
from kerneljudge.problem_keys import problem_key, problem_number
from tests.batch.helpers import script, write_jsonl
from tests.caps import capped

pytestmark = pytest.mark.usefixtures("here")

FIRST, SECOND = script(note='a, "b"; é'), script("torch.mm(A, B)")
ROWS = [
    {"level": 1, "problem_id": 2, "sample_id": 0, "code": FIRST},
    {"level": 1, "problem_id": 6, "sample_id": 3, "code": SECOND},
]
EXPECTED = [(2, 0, FIRST), (6, 3, SECOND)]


def read(*paths, problem=None, fields=(), **choice):
    names, choice = Fields(fields), ProblemChoice(problem=problem and problem_key(problem), **choice)
    inputs = Inputs(discover([Path(path) for path in paths], names, Path.cwd()), names, choice)
    inputs.check()
    entries = list(inputs)
    assert sum(inputs.count()) == len(generations(entries))
    return entries


def generations(entries):
    return [
        (problem_number(entry.problem.key) or entry.problem.key, entry.sample, entry.code)
        for entry in entries
        if isinstance(entry, Generation)
    ]


def unreadable(entries):
    return {entry.source: entry.reason for entry in entries if isinstance(entry, Unreadable)}


def table(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def lines(rows=ROWS):
    return "".join(json.dumps(row) + "\n" for row in rows)


def renamed(*names):
    return [dict(zip(names, row.values(), strict=True)) for row in ROWS]


def retyped(change):
    return [{name: value if name == "code" else change(value) for name, value in row.items()} for row in ROWS]


SAVED = {
    "plain.jsonl": lines(),
    "blank-lines.jsonl": "\n" + lines().replace("}\n", "}\n \n"),
    "strings.jsonl": lines(retyped(str)),
    "floats.jsonl": lines(retyped(float)),
    "names.jsonl": lines(renamed("Level", "Problem ID", "sampleId", "Completion")),
    "reference-beside.jsonl": lines(
        [row | {"code": "class Model: 1", "response": row["code"]} for row in ROWS]
    ),
    "chat.jsonl": lines([row | {"code": [{"role": "assistant", "content": row["code"]}]} for row in ROWS]),
    "windows-code.jsonl": lines([row | {"code": row["code"].replace("\n", "\r\n")} for row in ROWS]),
    "really-a-list.jsonl": json.dumps(ROWS),
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "really-lines.json": lines(),
    "list.json": json.dumps(ROWS, indent=1),
    "wrapped.json": json.dumps({"model": "m", "results": ROWS}),
    "wrapped-indented.json": json.dumps({"results": ROWS}, indent=2),
    "by-number.json": json.dumps({"2": {"sample": 0, "code": FIRST}, "6": [{"sample": 3, "code": SECOND}]}),
    "plain.csv": table(),
    "semicolons.csv": table(delimiter=";"),
    "tabs.tsv": table(delimiter="\t"),
    "bars.csv": table(delimiter="|", quoting=csv.QUOTE_ALL),
    "title.csv": f"Code\nExported on Monday,,,\n\n{table()},,,\n",
    "hint.csv": "sep=;\n" + table(delimiter=";"),
    "names.csv": table(renamed(" LEVEL", "Problem-Id ", "Sample", "Response")),
    "floats.csv": table(retyped(float)),
    "scientific.csv": table(retyped("{:.2E}".format)),
    "pasted.csv": f"```csv\n{table()}```\n",
    "pasted.json": f"```json\n// A note\n{json.dumps(ROWS, indent=1)}\n```\n",
    "pasted-bare.json": f"```json\n{json.dumps(ROWS, indent=1)}\n```",
    "pasted.jsonl": f"```json\n{lines()}```\n",
    "joined.csv": table(ROWS[:1]) + table(ROWS[1:]),
    "spreadsheet.txt": table(delimiter="\t"),
    "no-suffix": lines(),
    "UPPER.CSV": table(),
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_every_way_of_saving_a_table_gives_the_same_rows(name, encoding, end):
    Path(name).write_text(SAVED[name], encoding=encoding, newline=end)
    entries = read(name)
    assert generations(entries) == EXPECTED and len(entries) == 2


def test_a_compressed_table_is_read():
    Path("a.jsonl.gz").write_bytes(gzip.compress(lines().encode()))
    assert generations(read("a.jsonl.gz")) == EXPECTED


@pytest.mark.parametrize(("name", "save"), [("a.csv", table), ("a.jsonl", lines), ("a.json", json.dumps)])
def test_a_long_response_is_read_and_one_past_the_limit_is_refused(name, save):
    long, too_long = "x" * 600_000, "é" * 600_000
    Path(name).write_text(save([ROWS[0] | {"code": code} for code in (long, too_long, FIRST)]))
    entries = read(name)
    assert [entry.code for entry in entries] == [long, "", FIRST]
    assert "1 MiB" in entries[1].refusal


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from('\n\n"",;\t')), min_size=1
    )
)
def test_any_code_survives_each_format(codes):
    rows = [{"problem": 2, "sample": number, "code": f"#{code}"} for number, code in enumerate(codes)]
    for name, text in {
        "a.csv": table(rows),
        "a.jsonl": lines(rows),
        "a.json": json.dumps(rows, indent=1),
    }.items():
        Path(name).write_text(text)
        assert generations(read(name)) == [tuple(row.values()) for row in rows]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(sorted(SAVED)), st.integers(0, 400), st.integers(0, 9), st.binary(max_size=4))
def test_a_damaged_file_never_crashes_the_reader(name, place, removed, added):
    data = SAVED[name].encode()
    Path(name).write_bytes(data[:place] + added + data[place + removed :])
    try:
        assert read(name, problem=2)
    except UsageError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"problem": 2, "code": "cut', "not JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("7", "expected an object"),
        ('{"problem": "two", "code": "x"}', "'two', not a whole number"),
        ('{"problem": 2.5, "code": "x"}', "2.5, not a whole number"),
        ('{"problem": true, "code": "x"}', "True, not a whole number"),
        ('{"problem": 2, "sample": -1, "code": "x"}', "-1, not a whole number"),
        ('{"code": "x"}', "no problem number"),
        ('{"problem": 2, "answer": "x"}', "--field code=NAME"),
        ('{"problem": 2, "code": ["a", "b"]}', "not text"),
        ('{"problem": 2, "path": "gone.py"}', "no file gone.py"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named_and_the_rest_are_read(bad, cause):
    Path("a.jsonl").write_text(f"{lines(ROWS[:1])}\n{bad}\n{lines(ROWS[1:])}")
    entries = read("a.jsonl")
    assert generations(entries) == EXPECTED
    assert cause in unreadable(entries)["a.jsonl:3"]


@pytest.mark.parametrize("bad", ["1,2\n", "1,2,1,a,b\n", "1,x,1,a\n"])
def test_a_bad_csv_row_costs_no_other(bad):
    before = table(ROWS[:1])
    Path("a.csv").write_text(before + bad + table(ROWS[1:]).partition("\n")[2])
    entries = read("a.csv")
    assert generations(entries) == EXPECTED
    assert list(unreadable(entries)) == [f"a.csv:{before.count(chr(10)) + 1}"]


@pytest.mark.parametrize(
    "bad",
    ['1,2,1,"never closed\n1,2,3,4\n', '1,2,1,"a "b" c\n1,2,3,4\n"\n', '1,2,1,"x = "y"\n1,2,3,"a\nb"\n"\n'],
)
def test_a_broken_quote_costs_no_other_row_and_no_line_of_code_is_taken_for_one(bad):
    before, line = table(ROWS[:1]), table(ROWS[:1]).count("\n") + 1
    Path("a.csv").write_text(before + bad + table(ROWS[1:]).partition("\n")[2] + bad)
    entries = read("a.csv")
    assert generations(entries) == EXPECTED
    first, last = unreadable(entries).items()
    assert first[0] == f"a.csv:{line}" and "quote" in first[1]
    assert first[1].endswith(f"goes on at line {line + bad.count(chr(10))}")
    assert last[1].endswith("no row was found after it")


def test_a_broken_quote_in_a_table_of_paths_costs_one_line():
    Path("problem6.py").write_text(SECOND)
    Path("a.csv").write_text('path\n"gone.py\nproblem6.py\n')
    entries = read("a.csv")
    assert (generations(entries), list(unreadable(entries))) == ([(6, None, SECOND)], ["a.csv:2"])


def test_a_file_of_quotes_that_never_close_takes_linear_time():
    Path("a.csv").write_text(table(ROWS[:1]) + 'a","\n' * 50_000)
    with capped(100):
        assert generations(read("a.csv")) == EXPECTED[:1]


@pytest.mark.parametrize("chunk", [7, 1 << 18])
@pytest.mark.parametrize("broken", ["oops", '"oops', '{"oops"', '"a" "b"', "[" * 9999], ids=range(5))
@pytest.mark.parametrize(
    "save",
    [
        json.dumps,
        partial(json.dumps, indent=2),
        lambda rows: "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]",
    ],
    ids=["one line", "indented", "a row a line"],
)
def test_a_broken_element_of_a_json_list_costs_no_other(save, broken, chunk, monkeypatch):
    monkeypatch.setattr(json_values, "_CHUNK", chunk)
    monkeypatch.setattr(json_values, "_LOOKAHEAD", 20)
    bad = {"level": 1, "note": "HERE", "earlier": ROWS[0]}
    Path("a.json").write_text(save([bad, ROWS[0], bad, ROWS[1], bad]).replace('"HERE"', broken))
    entries = read("a.json")
    assert generations(entries) == EXPECTED
    reasons = [entry.reason for entry in entries[::2]]
    assert all(reason.startswith("not JSON at line") for reason in reasons)
    assert ["goes on at line" in reason for reason in reasons] == [True, True, False]


def test_a_broken_element_is_named_by_its_line():
    Path("a.json").write_text(json.dumps([ROWS[0], {"oops": 0}, ROWS[1]], indent=2).replace('"oops"', "oops"))
    _, fault, last = read("a.json")
    assert (fault.source, last.source) == ("a.json:8", "a.json:11")
    assert "at line 9" in fault.reason and fault.reason.endswith("goes on at line 11")


AROUND_A_CELL = {
    "a.jsonl.gz": lines([ROWS[0], {"level": "HERE"}, ROWS[1]]),
    "a.json.gz": json.dumps([ROWS[0], {"level": "HERE"}, ROWS[1]]),
    "a.csv.gz": table([ROWS[0], {"level": "HERE"}, ROWS[1]]),
}


@pytest.mark.parametrize("name", AROUND_A_CELL)
def test_a_row_is_not_read_past_its_limit(name, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_CHARACTERS", 1 << 20)
    monkeypatch.setattr(csv_rows, "MAX_ROW_CHARACTERS", 1 << 20)
    before, after = (gzip.compress(part.encode()) for part in AROUND_A_CELL[name].split("HERE"))
    Path(name).write_bytes(before + gzip.compress("é".encode() * (1 << 19)) * 60 + after)
    with capped(40):
        rows = [row for _, row in table_rows(Path(name))]
    assert [row["code"] for row in rows[::2]] == [FIRST, SECOND]
    assert "over the limit of 1 MiB" in str(rows[1])


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.json.gz"])
def test_a_short_row_of_very_many_values_is_not_built(name, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_VALUES", 1000)
    text = AROUND_A_CELL[name].replace('"HERE"', "[" + "[]," * 2_000_000 + "0]")
    Path(name).write_bytes(gzip.compress(text.encode(), 1))
    with capped(60):
        first, fault, last = (row for _, row in table_rows(Path(name)))
    assert (first, last) == tuple(ROWS) and "1,000 JSON values" in str(fault)


def test_parquet_rows_that_are_too_large_are_not_unpacked(monkeypatch):
    monkeypatch.setattr(parquet_rows, "MAX_ROW_BYTES", 1 << 20)
    rows = [ROWS[0], ROWS[0] | {"code": "x" * (2 << 20)}, ROWS[1]]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "a.parquet", row_group_size=1)
    entries = read("a.parquet")
    assert generations(entries) == EXPECTED and "limit of 1 MiB" in unreadable(entries)["a.parquet:2"]


@pytest.mark.parametrize("cut", [-1, -20])
def test_a_json_list_that_was_cut_is_reported(cut):
    Path("a.json").write_text(json.dumps(ROWS)[:cut])
    entries = read("a.json")
    assert generations(entries)[0] == EXPECTED[0] and len(unreadable(entries)) == 1


def test_a_model_that_gave_nothing_is_graded():
    write_jsonl("a.jsonl", [{"problem": 2, "response": None}, {"problem": 2, "response": ""}])
    assert generations(read("a.jsonl")) == [(2, None, "")] * 2


def test_the_user_can_name_the_fields():
    write_jsonl("a.jsonl", [{"task": "2", "code": "unused", "reply": {"choices": [{"text": FIRST}]}}])
    entries = read("a.jsonl", fields=["problem=Task", "code=reply.choices.0.text"])
    assert generations(entries) == [(2, None, FIRST)]


def test_a_row_can_point_at_a_file_beside_the_table():
    Path("run/kernels").mkdir(parents=True)
    Path("run/kernels/problem6.py").write_text(SECOND)
    Path("run/index.csv").write_text("path\nkernels/problem6.py\nkernels\\problem6.py\n")
    assert generations(read("run/index.csv")) == [(6, None, SECOND)] * 2


def test_a_kernelbench_run_gives_its_kernels_in_order_and_skips_other_problems():
    Path("run").mkdir()
    for level, problem, sample in [(1, 10, 0), (1, 2, 1), (1, 2, 0), (1, 19, 0), (2, 2, 0)]:
        Path(f"run/level_{level}_problem_{problem}_sample_{sample}_kernel.py").write_text(FIRST)
    for other in ("level_1_problem_2_sample_0_prompt.txt", "eval_results.json", "notes.txt"):
        Path("run", other).write_text("{}")
    entries = read("run")
    assert generations(entries) == [(2, 0, FIRST), (2, 1, FIRST), (10, 0, FIRST)]
    assert entries[3:] == [
        Skipped("for problems that are not known", key) for key in ("level1/19", "level2/2")
    ]
    assert generations(read("run", problem=10)) == [(10, 0, FIRST)]


def test_the_real_responses_folder_is_read_without_its_readme(responses):
    assert [number for number, *_ in generations(read(responses))] == [2, 2, 6, 6, 9]


def test_the_problem_option_overrides_the_name_of_a_file_given_by_itself():
    Path("problem6.py").write_text(FIRST)
    assert generations(read("problem6.py", problem=2)) == [(2, None, FIRST)]


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("problem2_tiled.txt", Identifiers(None, 2, None)),
        ("Problem-07.py", Identifiers(None, 7, None)),
        ("gemini__level_1_problem_12_sample_3_kernel.py", Identifiers(1, 12, 3)),
        ("level1/problem_4/sample_2.py", Identifiers(1, 4, 2)),
        ("2_Standard_matrix_multiplication_.py", Identifiers(None, 2, None)),
        ("matmul_v2.py", Identifiers()),
    ],
)
def test_names(name, label):
    assert identifiers_in(Path(name)) == label


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.py", b"x", "Which problem does a.py solve"),
        ("a.jsonl", b"\n", "has no rows"),
        ("a.csv", b"problem,code\n", "has no rows"),
        ("a.csv", b"problem,answer\n2,x\n", "found problem, answer"),
        ("a.jsonl", b'{"code": "x"}\n', "--problem N"),
        ("a.csv", bytes(50), "binary"),
        ("a.jsonl.gz", b"{}", "gzip"),
        ("a.xlsx", b"PK", "Save it as CSV"),
    ],
)
def test_a_file_that_cannot_work_is_refused_before_any_grading(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        read(name)


def test_a_run_of_links_is_followed_and_a_broken_one_is_reported():
    Path("run").mkdir()
    Path("kept.py").write_text(FIRST)
    Path("run/level_1_problem_2_sample_0_kernel.py").symlink_to("../kept.py")
    Path(broken := "run/level_1_problem_6_sample_0_kernel.py").symlink_to("../gone.py")
    entries = list(Inputs(discover([Path("run")], Fields(()), Path.cwd()), Fields(()), ProblemChoice()))
    assert generations(entries) == [(2, 0, FIRST)]
    assert unreadable(entries) == {broken: "No such file or directory"}


def test_a_missing_path_and_a_folder_of_runs_are_refused():
    with pytest.raises(UsageError, match="No such file"):
        read("gone.py")
    Path("runs/one").mkdir(parents=True)
    with pytest.raises(UsageError, match="such as runs/one"):
        read("runs")
