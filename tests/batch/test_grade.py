"""The real command. Each local run pays for importing torch, so there are few."""

import contextlib
import json
import os
import pty
import re
import shlex
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from store.database import Database
from store.problems import add_problem
from tests.batch.helpers import (
    COMMAND,
    ROOT,
    environment,
    kerneljudge,
    read_jsonl,
    reference,
    report,
    script,
    write_jsonl,
)
from tests.service.harness import eventually, is_running

pytestmark = pytest.mark.usefixtures("here")

CPU = ("--device", "cpu")
KERNELS = {
    "level_1_problem_1_sample_0": script(),
    "level_1_problem_2_sample_0": (ROOT / "examples" / "cpu_tiled.py").read_text(),
    "level_1_problem_2_sample_1": script("A @ B + 1"),
    "level_1_problem_6_sample_0": script("A @@ B"),
    "level_1_problem_6_sample_1": "",
    "level_1_problem_6_sample_2": "\0\1\2",
    "level_1_problem_40_sample_0": script(),
}
VERDICTS = ["correct", "correct", "wrong_answer", "compile_error", "invalid", "invalid"]
SLOW = "import time\n" + script("time.sleep(2) or A @ C")


@pytest.fixture
def run_folder():
    (folder := Path("runs/my_run")).mkdir(parents=True)
    for name, code in KERNELS.items():
        (folder / f"{name}_kernel.py").write_text(code)
    return folder


def results(folder="out"):
    path = Path(folder, "results.jsonl")
    return read_jsonl(path.read_text().rpartition("\n")[0]) if path.exists() else []


def test_the_documented_commands_here_and_the_same_results_on_a_server(settings, run_folder, server):
    published = {"1": {"sample_id": 0, "compiled": True, "correctness": False}}
    (run_folder / "eval_results.json").write_text(json.dumps(published))
    write_jsonl("rollouts.jsonl", [{"task": 2, "reply": {"text": "x" * (2 << 20)}}])
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("batches.md", "scores.md"))
    blocks = re.findall(r"```sh\n(.*?)```", pages, re.DOTALL)
    commands = [shlex.split(line)[1:] for block in blocks for line in block.splitlines()]
    graded, reported, named, compared, typeset = (
        kerneljudge(settings, *command, *(CPU if command[0] == "grade" else ()), check=True)
        for command in commands
    )
    assert [row["verdict"] for row in results("graded")] == VERDICTS
    assert sorted(re.findall(r"^(\w+) +runs/my_run/", graded.stdout, re.MULTILINE)) == sorted(VERDICTS)
    assert graded.stdout.count("Reward: ") == sum(row["ranked"] for row in results("graded")) > 0
    assert "size small (the default on a CPU" in graded.stderr and "Not known: 40. Add" in graded.stderr
    assert re.findall(r"fast_0 +(\S+)", reported.stdout) == ["2/3", "1/3"] and Path("report.html").exists()
    assert [(row["source"], row["verdict"]) for row in read_jsonl(named.stdout)] == [
        ("rollouts.jsonl:1", "invalid")
    ]
    assert "They differ on 1 of the 1 samples" in compared.stdout
    assert r"fast\_2" in typeset.stdout

    remote = kerneljudge(settings, "grade", run_folder, "--server", server.url, "--json", check=True)
    assert "The server has no GPU" in remote.stderr
    same = ("source", "sample_id", "problem", "size", "verdict", "ranked", "precision", "hardware", "script")
    for there, here in zip(read_jsonl(remote.stdout), results("graded"), strict=True):
        assert [there[name] for name in same] == [here[name] for name in same]


@pytest.mark.parametrize("where", ["here", "server"])
def test_a_run_that_is_killed_and_then_interrupted_goes_on(settings, server, where):
    codes = [script("A"), *(f"{SLOW}# {number}" for number in range(3))]
    write_jsonl("rows.jsonl", [{"problem": 2, "code": code} for code in codes])
    arguments = ["grade", "rows.jsonl", "--out", "out", *CPU]
    arguments += ["--server", server.url, "--model", "resumed"] if where == "server" else []
    kept = []
    for how, status in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)):
        with subprocess.Popen(
            [*COMMAND, *arguments],
            env=environment(settings),
            start_new_session=True,
            # A shell's background job inherits an ignored SIGINT, which a terminal's command does not.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as run:
            eventually(lambda known=len(kept): len(results()) > known)  # noqa: B008
            children = psutil.Process(run.pid).children(recursive=True)
            os.kill(run.pid, how) if how == signal.SIGKILL else os.killpg(run.pid, how)
        assert run.returncode == status
        eventually(lambda children=children: not any(map(is_running, children)))
        kept = results()
        if where == "server" and how == signal.SIGINT:
            listed = server.http.get("/v1/submissions", params={"model": "resumed"}).json()["submissions"]
            assert len(listed) == len(codes)
    assert not Path("out/eval_results.json").exists()

    finished = kerneljudge(settings, *arguments, check=True)
    assert [row["verdict"] for row in results()] == ["wrong_answer"] + ["runtime_error"] * 3
    assert all(row in results() for row in kept)
    assert int(re.search(r"(\d) kept from an earlier run", finished.stderr)[1]) >= len(kept)


def test_a_bad_row_is_reported_and_the_rest_graded_from_a_pipe(settings, server):
    rows = '{"problem": 2, "code": ""}\n{"problem": 2, "co\n{"problem": "6", "code": ""}\n'
    run = kerneljudge(settings, "grade", "-", "--server", server.url, "--json", input=rows)
    assert [row["problem"] for row in read_jsonl(run.stdout)] == [2, 6]
    assert run.returncode == 2 and "-:2: not graded: not JSON" in run.stderr


def test_the_turns_of_a_trajectory_are_graded_on_a_server(settings, server):
    codes = [
        "no script",
        "import torch\nclass ModelNew(torch.nn.Module):\n    def forward(_, A, B): return A @ B",
    ]
    rows = (
        json.dumps({"problem": 2, "uid": "a", "turn": turn, "code": code}) for turn, code in enumerate(codes)
    )
    run = kerneljudge(
        settings, "grade", "-", "--server", server.url, "--json", input="\n".join(rows), check=True
    )
    results = [
        (each["sample_id"], each["turn"], each["verdict"])
        for each in map(json.loads, run.stdout.splitlines())
    ]
    assert results == [(0, 0, "invalid"), (0, 1, "correct")]


def test_a_batchs_page_its_json_and_report_give_the_same_scores(settings, server):
    right, wrong = script(), script("A @ B + 1")
    samples = [(right,), (f"Here:\n```python\n{right}```",), (wrong, right), (right, wrong), ("\0",)]
    rows = [
        {"problem": 2, "sample": 7 + sample, "turn": turn, "code": code}
        for sample, codes in enumerate(samples)
        for turn, code in enumerate(codes)
    ]
    write_jsonl("rows.jsonl", [*rows, *[{"problem": 6, "code": right, "finish_reason": "length"}] * 2])
    run = kerneljudge(settings, "grade", "rows.jsonl", "--server", server.url, "--out", "out", check=True)
    (page,) = re.findall(r"The batch is at (\S+)", run.stderr)
    served = server.http.get(page.replace("/batches", "/v1/batches")).json()
    assert len({each["result"]["runtime_ms"] for each in served["submissions"]} - {None}) == 1
    for place in ("out", page):
        (scores,) = read_jsonl(report(place, "--json").stdout)
        for name in ("kernelbench", "ranked", "compile_rate"):
            assert scores[name] == served["scores"][name]
            assert scores["turns"]["0"][name] == served["scores"]["turns"]["0"][name]
    assert scores["kernelbench"]["pass_at_k"]["1"]["value"] == pytest.approx(3 / 5 / 2)
    assert "30.0% of 2" in server.http.get(page).text
    assert report(page + "0").exit_code == 2


def test_a_servers_problems_and_the_rows_own_references_are_graded_there(settings, server):
    with (
        contextlib.closing(Database(server.settings)) as database,
        database.transaction() as session,
    ):
        add_problem(session, "level2/7", reference(), title="Relu", file_name="7_Relu.py")
    rows = [{"problem_name": "7_Relu.py"}, {"problem": "level2/8"}, *[{"ref_code": reference("-x")}] * 2]
    write_jsonl(
        "rows.jsonl",
        [row | {"n": n, "code": f"class ModelNew(Model): n = {n}"} for n, row in enumerate(rows)],
    )
    run = kerneljudge(
        settings, "grade", "rows.jsonl", "--server", server.url, "--json", "--model", "refs", check=True
    )
    lines = read_jsonl(run.stdout)
    assert [(line["verdict"], line["metadata"]["n"]) for line in lines] == [("correct", n) for n in (0, 2, 3)]
    assert lines[0]["problem_key"] == "level2/7" and "Not known: level2/8." in run.stderr
    listed = server.http.get("/v1/submissions", params={"model": "refs", "all": True}).json()["submissions"]
    scores = server.http.get(f"/v1/batches/{listed[0]['batch_id']}").json()["scores"]["problems"]
    assert {key: tally["samples"] for key, tally in scores.items()} == {
        "level2/7": 1,
        lines[1]["problem_key"]: 2,
    }


def test_a_terminal_gets_a_progress_bar(settings, server):
    write_jsonl("rows.jsonl", [{"problem": 2, "code": ""}, {"problem": 2, "code": "x = 1"}])
    screen, terminal = pty.openpty()
    command = [*COMMAND, "grade", "rows.jsonl", "--server", server.url]
    shown = b""
    with subprocess.Popen(
        command, env=environment(settings) | {"TERM": "xterm"}, stdout=terminal, stderr=terminal
    ):
        os.close(terminal)
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as reader:
            while chunk := reader.read(4096):
                shown += chunk
    assert "━" in shown.decode() and "2/2, 2 invalid" in shown.decode()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.py", "Give --problem N"),
        ("a.py --problem 99", "no problem 99"),
        ("a.py --problem 2 --timeout 0", "--timeout"),
        ("a.py --problem 2 --out a.py", "Cannot write to --out a.py"),
        ("a.py --problem 2 --model m", "only with --server"),
        ("a.py --problem 2 --server {url} --device cuda", "no live worker with a GPU"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(settings, server, arguments, cause):
    Path("a.py").write_text(script())
    run = kerneljudge(settings, "grade", "--json", *arguments.format(url=server.url).split())
    assert (run.returncode, run.stdout) == (2, "") and cause in run.stderr


@pytest.mark.gpu
def test_a_gpu_is_used_at_full_size_by_default(settings):
    run = kerneljudge(
        settings, "grade", ROOT / "examples" / "cuda_tiled.py", "--problem", 2, "--json", check=True
    )
    (row,) = read_jsonl(run.stdout)
    assert (row["verdict"], row["device"], row["size"], row["ranked"]) == ("correct", "cuda", "full", True)


def test_a_batch_past_a_keys_quota_is_sent_in_parts(settings, server):
    write_jsonl("rows.jsonl", [{"problem": problem, "code": ""} for problem in range(1, 8)])
    env = environment(settings) | {"KERNELJUDGE_KEY": server.create_key("small", max_queued=3)}
    command = [*COMMAND, "grade", "rows.jsonl", "--server", server.url, "--json"]
    printed = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert [row["problem"] for row in read_jsonl(printed)] == list(range(1, 8))
