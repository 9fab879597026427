"""kerneljudge problems add."""

import contextlib
import csv
import json
import random
import sqlite3

import pytest
from typer.testing import CliRunner

from app.cli import problems
from app.cli.known_problems import added_problems
from app.cli.reference_files import references_in
from common.settings import Settings
from kerneljudge.problem_keys import problem_key
from tests.service.harness import REPOSITORY

RELU = """import torch

class Model(torch.nn.Module):  # é
    def forward(self, x, scale):
        return (x * scale).relu()

def get_inputs():
    return [torch.rand(64, 128), 2.0]
"""
WEAK = RELU.replace("(x * scale).relu()", "x * 0")


def write(path, text=RELU, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, **{"encoding": "utf-8"} | options)
    return path


def run(settings, *arguments):
    env = {"KERNELJUDGE_HOME": str(settings.home), "KERNELJUDGE_DATABASE_URL": settings.database_url}
    return CliRunner().invoke(problems.command, list(map(str, arguments)), env=env, catch_exceptions=False)


def test_a_checkout_is_added_once_and_an_edit_replaces(store_settings, tmp_path):
    names = ["level1/2_Matmul", "level1/19_ReLU", "level2/10_B", "level2/9_Gemm_Add", "level4/1_gpt"]
    *_, gemm, _ = (write(tmp_path / "kb/KernelBench" / f"{name}.py") for name in names)
    write(tmp_path / "kb/setup.py")
    ran = run(store_settings, "add", tmp_path / "kb")
    assert (ran.exit_code, ran.stdout) == (0, "Added 3: 19, level2/9-10.\n")
    assert "built in" in ran.stderr and "level 4" in ran.stderr
    assert run(store_settings, "add", gemm.parent).stdout.startswith("Already there, 2")
    assert run(store_settings, "add", write(gemm, WEAK)).stdout.startswith("Replaced 1: level2/9.")

    known = added_problems(store_settings)
    assert list(known) == ["level1/19", "level2/9", "level2/10"]
    assert (known["level2/9"].source, known["level2/9"].file_name) == (WEAK, "9_Gemm_Add.py")
    assert run(store_settings).stdout.splitlines()[-2].split()[:3] == ["level2/9", "Gemm", "Add"]


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv", "t.parquet", "level2/76_Gemm.py"])
def test_a_table_and_a_file_saved_on_windows_give_the_same_problem(tmp_path, name):
    row, path = {"code": RELU, "level": 2, "name": "76_Gemm", "problem_id": 76}, tmp_path / name
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file, delimiter=";").writerows([row.keys(), row.values()])
    elif path.suffix == ".parquet":
        parquet = pytest.importorskip("pyarrow.parquet")
        parquet.write_table(pytest.importorskip("pyarrow").Table.from_pylist([row]), path)
    else:
        write(path, RELU if path.suffix == ".py" else json.dumps(row), encoding="utf-16", newline="\r\n")
    [found] = references_in(path)
    assert (found.key, found.title, found.file_name, found.source) == (
        "level2/76",
        "Gemm",
        "76_Gemm.py",
        RELU,
    )


def test_any_file_name_gives_a_key(tmp_path):
    rng = random.Random(0)
    for _ in range(200):
        folder, stem = ("".join(rng.choices("07a_ -+.é²\n[", k=rng.randint(1, 6))) + "x" for _ in "12")
        [found] = references_in(write(tmp_path / folder / f"{stem}.py"))
        assert problem_key(found.key) == found.key and found.file_name.isprintable()


def test_what_cannot_be_added_is_named_and_the_rest_is_added(settings, tmp_path):
    mine = tmp_path / "my ops"
    write(mine / "3d_pool.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n{RELU}")
    write(mine / "helper.py", "x = 1")
    write(mine / "1_a.py")
    write(mine / "1_b.py", WEAK)
    write(mine / "long.py", RELU + "#" * (256 << 10))
    (mine / "binary.py").write_bytes(bytes(range(256)))
    rows = write(tmp_path / "rows.jsonl", json.dumps({"code": RELU, "level": 2}) + "\n{\n")
    ran = run(
        settings, "add", mine, rows, mine / "helper.py", tmp_path / "gone.py", write(tmp_path / "0.csv", "")
    )
    assert (ran.exit_code, list(added_problems(settings))) == (2, ["my_ops/3d_pool"])
    for cause in (
        "both would be my_ops/1",
        "256 KiB",
        "binary data",
        "rows.jsonl:1: the row has no problem_id",
        "rows.jsonl:2",
        "helper.py: it has no Model",
        "No such file",
        "no rows",
    ):
        assert cause in ran.stderr
    assert not (tmp_path / "ran").exists()


def test_looking_for_added_problems_creates_and_migrates_nothing(tmp_path):
    assert added_problems(Settings(home=tmp_path)) == {}
    assert added_problems(Settings(database_url=f"sqlite:///{tmp_path}/other.db")) == {}
    assert list(tmp_path.iterdir()) == []
    with contextlib.closing(sqlite3.connect(tmp_path / "kerneljudge.db")) as connection:
        connection.executescript((REPOSITORY / "tests/release/data/1166419/sqlite.sql").read_text())
        assert added_problems(Settings(home=tmp_path)) == {}
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("0002",)]
