"""The real command and the real SDK, against a stand-in for the model."""

import json
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from app.batch.asked_problems import listed_problems
from app.batch.write.out_folder import OutFolder
from app.errors import UsageError
from app.generate.endpoint import Endpoint, RequestFailed
from app.generate.response_log import Exchange, Position, ResponseLog
from app.prompts import Prompter
from kerneljudge import GradeRequest
from problems.named import BUILT_IN, NamedProblem
from tests.batch.helpers import COMMAND, environment, kerneljudge, read_jsonl, reference, report, script
from tests.batch.model_stand_in import completion, model_stand_in
from tests.batch.test_inputs import read
from tests.service.harness import eventually

pytestmark = pytest.mark.usefixtures("here")

KEY = "sk-not-a-real-key-123456"
RIGHT, WRONG = (completion(f"```python\n{script(each)}```") for each in ("A @ B", "A @ B + 1"))


def generating(model, server, *more):
    where = ["--endpoint", model.url, "--model", "m", "--server", server.url]
    return ["generate", *where, "--problems", "2", "--out", "out", *more]


def results():
    path = Path("out/results.jsonl")
    return read_jsonl(path.read_text().rpartition("\n")[0]) if path.exists() else []


def verdicts():
    return sorted((row["sample_id"], row.get("turn"), row["verdict"]) for row in results())


def pass_at_1_by_turn():
    (scores,) = read_jsonl(report("out", "--json").stdout)
    return [tally["kernelbench"]["pass_at_k"]["1"]["value"] for tally in scores["turns"].values()]


def test_two_turns_through_every_failure_and_no_answer_is_asked_for_twice(settings, server):
    firsts = [429, 500, "dropped", WRONG, completion(script()[:40], "length"), "half"]
    seconds = [RIGHT, 400]

    def answer(request):
        return (firsts if len(request["messages"]) == 2 else seconds).pop(0)

    with model_stand_in(answer) as model:
        arguments = generating(model, server, "--samples", "3", "--turns", "2", "--parallel", "1")
        arguments += ["--system", "Be brief.", "--max-tokens", "50", "--extra-body", '{"top_k": 5}']
        runs = [kerneljudge(settings, *arguments, env={"OPENAI_API_KEY": KEY})]
        assert runs[0].returncode == 1 and "3 answers (300 tokens in, 30 out)" in runs[0].stderr
        assert "HTTP 400: Not now, [the key]." in runs[0].stderr and "not whole JSON" in runs[0].stderr
        assert [verdict for _, turn, verdict in verdicts() if turn == 1] == [
            "wrong_answer",
            "invalid",
            "internal_error",
        ]
        assert pass_at_1_by_turn() == [0, 1]

        firsts, seconds = [RIGHT], [RIGHT, RIGHT]
        runs.append(kerneljudge(settings, *arguments, env={"OPENAI_API_KEY": KEY}, check=True))
        assert firsts == seconds == [] and "and 3 from an earlier run" in runs[1].stderr
    assert pass_at_1_by_turn() == pytest.approx([1 / 3, 1])

    wrong = next(row for row in results() if row["verdict"] == "wrong_answer")
    said = [[message["content"] for message in request["messages"]] for request in model.requests]
    system, prompt, _, feedback = next(each for each in said if "A @ B + 1" in each[-2])
    assert system == "Be brief." and prompt.startswith("Write a C++ kernel") and wrong["hardware"] in prompt
    assert feedback.startswith(wrong["feedback"])
    assert {(request["max_tokens"], request["top_k"]) for request in model.requests} == {(50, 5)}
    files = (file.read_bytes() for file in Path().rglob("*") if file.is_file())
    assert not any(KEY.encode() in text for text in (*files, repr(runs).encode()))
    again = [(each.sample, each.turn.number, bool(each.refusal)) for each in read("out/responses.jsonl")]
    assert again == [(sample, turn, verdict == "invalid") for sample, turn, verdict in verdicts()]


def test_requests_run_side_by_side_beside_the_grading_and_outlast_a_kill(settings, server):
    together, first, release = threading.Barrier(3), threading.Semaphore(), threading.Event()

    def answer(request):
        if not release.is_set():
            together.wait(120)
            first.acquire(blocking=False) or release.wait(120)
        return RIGHT

    with model_stand_in(answer) as model:
        arguments = generating(model, server, "--samples", "3", "--turns", "5", "--stop-when", "correct")
        with subprocess.Popen([*COMMAND, *arguments], env=environment(settings)) as run:
            try:
                eventually(results)
            finally:
                run.send_signal(signal.SIGKILL)
                release.set()
        kerneljudge(settings, *arguments, check=True)
    assert verdicts() == [(sample, 1, "correct") for sample in range(3)] and len(model.requests) == 3 + 2


@pytest.mark.parametrize(
    ("status", "exit_status", "requests", "cause"),
    [(401, 2, 1, "Check --endpoint, --model and the key. HTTP 401"), (503, 1, 20, "It was not sent")],
)
def test_an_endpoint_that_does_not_work_is_given_up(settings, server, status, exit_status, requests, cause):
    with model_stand_in(lambda _: status) as model:
        arguments = generating(model, server, "--samples", "50", "--parallel", "1", "--retries", "0")
        run = kerneljudge(settings, *arguments)
    assert (run.returncode, len(model.requests)) == (exit_status, requests) and cause in run.stderr


@pytest.mark.parametrize(
    "reply",
    [
        {"choices": []},
        {"error": {"message": f"No {KEY}"}},
        {"choices": "none"},
        {"choices": [5]},
        [],
        completion("class ModelNew", "abort"),
    ],
)
def test_a_reply_without_an_answer_is_a_failed_request(reply):
    with model_stand_in(lambda _: reply) as model, pytest.raises(RequestFailed) as failure:
        Endpoint(model.url, KEY, "m", {}, 0, 60).complete([])
    assert KEY[:10] not in str(failure.value)


def test_the_log_loses_only_a_torn_answer_and_never_mixes_two_models(here):
    (here / ".kerneljudge").mkdir()
    Path("responses.jsonl").write_text("mine")
    places, folder = [Position("level1/2", None, sample, 1) for sample in range(2)], OutFolder(here)
    ResponseLog(folder, {"model": "mistyped"})
    log = ResponseLog(folder, {"model": "a"})
    for place in places:
        log.add(place, Exchange("Write.", RIGHT))
    kept = here / ".kerneljudge/responses.jsonl"
    kept.write_bytes(kept.read_bytes()[:-9])
    log = ResponseLog(folder, {"model": "a"})
    assert [log.get(place) for place in places] == [("Write.", RIGHT), None]
    log.publish()
    assert Path("responses.jsonl").read_text() == "mine" and Path("kerneljudge/responses.jsonl").exists()
    with pytest.raises(UsageError, match="another --model"):
        ResponseLog(folder, {"model": "b"})


def test_a_template_keeps_its_own_braces_and_those_of_the_reference():
    problem = NamedProblem("a/1", reference("{prompt}"), "abc")
    options = GradeRequest(problem=1, code="")
    prompter = Prompter(
        options, "triton", "H100", template="{language} for {{ hardware }}: {x} {{1}}\n{reference}"
    )
    assert prompter.prompt(problem) == f"Triton for H100: {{x}} {{{{1}}}}\n{problem.source.strip()}"
    assert "def get_inputs" in prompter.prompt(BUILT_IN["level1/2"])
    with pytest.raises(UsageError, match="The template needs"):
        Prompter(options, "cuda", template="{refrence}")


def test_a_level_is_its_known_problems(settings):
    added = {key: NamedProblem(key) for key in ("level2/10", "level2/9", "mine/a")}
    assert [each.key for each in listed_problems("level2,3", added.copy)] == [
        "level1/3",
        "level2/9",
        "level2/10",
    ]
    for text, cause in (("level3", "no problem in level3"), ("level2/8-9", "no problem level2/8")):
        with pytest.raises(UsageError, match=cause):
            listed_problems(text, added.copy)
    lines = kerneljudge(settings, "prompt", "level1", "--device", "cpu", check=True).stdout.splitlines()
    assert [json.loads(line)["problem"] for line in lines] == [f"level1/{n}" for n in range(1, 19)]
