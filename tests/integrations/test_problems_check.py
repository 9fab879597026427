"""`problems check` as the filter for a set."""

import csv
import json
from functools import partial

import pytest

from app.batch.read.discovery import InputFile
from app.batch.read.items import Unreadable
from app.batch.read.reference_rows import ReferenceFields
from app.check.findings import CheckedProblem
from app.check.table_copy import COLUMNS, TableCopy
from app.cli.reference_files import ReferenceReader
from app.errors import UsageError
from tests.batch.helpers import kerneljudge


def reference(forward="torch.relu(x) * scale", inputs="torch.randn(64, 128)", name="Model", top=""):
    return (
        f"import torch\n{top}\nclass {name}(torch.nn.Module):\n    def forward(self, x, scale):\n"
        f"        return {forward}\n\ndef get_inputs():\n    return [{inputs}, 2.0]\n\n"
        "def get_init_inputs():\n    return []\n"
    )


def verl(source, **extra):
    return {"prompt": [{"role": "user"}], "reward_model": {"ground_truth": source}, "extra_info": extra}


def rows_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


SET = {
    "": verl(reference(name="Net"), entry_point="Net"),
    "bad": verl(reference(top="import absent")),
    "weak": verl(reference("(x - x.mean()).mean()")),
    "constant_inputs": verl(reference(inputs="torch.linspace(-1, 1, 8192)")),
    "differs_in_eval": verl(reference("x * (scale if self.training else 3.0)")),
    "unreadable": verl("42"),
}


def test_a_set_gets_its_findings_on_a_server_and_is_filtered_without_a_second_check(
    server, settings, tmp_path
):
    table, out = tmp_path / "set.jsonl", tmp_path / "out.jsonl"
    table.write_text("".join(json.dumps(row) + "\n" for row in SET.values()))
    command = ["problems", "check", table, "--server", server.url, "--out", out, "--min-ms"]
    check = partial(kerneljudge, settings, *command, env={"KERNELJUDGE_KEY": server.key})
    ran = check("0")
    assert ran.returncode == 0 and "1 of 6 are usable" in ran.stderr, ran.stderr
    written = rows_in(out)
    assert [row.pop("findings").rpartition(",")[2] for row in written] == list(SET)
    causes = [row.pop("finding_cause") for row in written]
    assert "absent" in causes[1] and written == list(SET.values())

    ran = check("0", "--usable", "--allow", "differs_in_eval")
    assert rows_in(out) == [SET[""], SET["differs_in_eval"]] and "4 were checked in an earlier" in ran.stderr
    check("1000")
    assert rows_in(out)[0]["findings"] == "too_small"


def test_files_and_keys_are_described_and_a_bad_one_stops_nothing(settings, tmp_path):
    (broken := tmp_path / "broken.py").write_text(reference(top="import absent"))
    (right := tmp_path / "right.py").write_text(reference())
    options = ["--device", "cpu", "--size", "small", "--json"]
    ran = kerneljudge(settings, "problems", "check", broken, right, "mine/unknown", "2", *options)
    bad, usual, built_in = map(CheckedProblem.model_validate_json, ran.stdout.splitlines())
    assert ran.returncode == 2 and "no problem mine/unknown" in ran.stderr
    assert bad.findings == ["bad"] and "absent" in bad.text()
    for said in ("x float32[64, 128], scale = 2.0", ", timed", "fp32: rms error up to", "inputs 32 KiB"):
        assert said in usual.text()
    assert built_in.torch_ms > 0 and [each.name for each in built_in.inputs] == ["A", "B"]


@pytest.mark.parametrize(
    ("row", "fields", "key"),
    [
        ({"python_code": reference(name="Net"), "entry_point": "Net", "uuid": 0}, [], "/sha-"),
        ({"label": {"ground_truth": reference(name="Net"), "entry_point": "Net"}}, [], "/sha-"),
        ({"code": "class ModelNew: ...", "ref_code": reference(), "problem": "mine/a"}, [], "mine/a"),
        ({"a": {"b": reference(name="Net")}, "c": "Net"}, ["reference=a.b", "entry_point=c"], "/sha-"),
    ],
    ids=["KernelBook", "slime", "rollouts", "named fields"],
)
def test_the_reference_is_found_in_a_row(tmp_path, row, fields, key):
    (table := tmp_path / "set.jsonl").write_text(json.dumps(row))
    (found,) = ReferenceReader(ReferenceFields(fields), needs_names=False).in_path(table)
    exec(found.source, defined := {})
    assert key in found.key and defined["Model"]()(*defined["get_inputs"]()).shape == (64, 128)


def test_a_row_without_a_reference_says_how_to_name_it(tmp_path):
    (table := tmp_path / "set.jsonl").write_text(json.dumps({"text": reference()}))
    (found,) = ReferenceReader().in_path(table)
    assert isinstance(found, Unreadable) and "found text" in found.reason and "reference=NAME" in found.reason


def copied(table, kind, cells, columns):
    out = table.with_stem("out")
    TableCopy(InputFile(table, str(table), kind, named=True), ReferenceFields(), out).write(cells, columns)
    return out


def test_parquet_keeps_its_types(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    source = arrow.table({"n": arrow.array(range(600), arrow.int16()), "findings": [[b"old"]] * 600})
    parquet.write_table(source, table := tmp_path / "set.parquet", row_group_size=250)
    cells = {"2": ("weak", ""), "600": ("bad", "Why.")}
    assert parquet.read_table(copied(table, "parquet", cells, ())) == source.take([1, 599])
    assert parquet.read_table(copied(table, "parquet", cells, COLUMNS)).to_pylist() == [
        {"n": 1, "findings": "weak", "finding_cause": ""},
        {"n": 599, "findings": "bad", "finding_cause": "Why."},
    ]


def test_csv_keeps_its_cells_and_is_never_overwritten(tmp_path):
    with (table := tmp_path / "set.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["python_code", "n"], [reference(), "-1"], ["", "2"]])
    with copied(table, "csv", {"2": ("", "")}, ()).open(newline="") as file:
        assert list(csv.DictReader(file)) == [{"python_code": reference(), "n": "-1"}]
    for out in (table, tmp_path / "out.jsonl"):
        with pytest.raises(UsageError, match="--out"):
            TableCopy(InputFile(table, str(table), "csv", named=True), ReferenceFields(), out)
