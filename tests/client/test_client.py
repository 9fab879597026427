import asyncio
import json
import pickle
import re
import socket
import subprocess
import sys
import time
from email.utils import formatdate

import pytest
from pydantic import create_model

import kerneljudge
from kerneljudge import (
    AsyncClient,
    Client,
    ClientError,
    GradeRequest,
    NoWorker,
    Refused,
    Unavailable,
    WaitTimeout,
)
from kerneljudge.client import batches, flows
from tests.batch.helpers import ROOT, script
from tests.client.proxy import Proxy
from tests.integrations.samples import BROKEN_REFERENCE, DECOY, REFERENCE
from tests.service.harness import Server

SMALL = {"size": "small", "device": "cpu"}
TILED = (ROOT / "examples" / "cpu_tiled.py").read_text()
WRONG = script("A @ B + 1")


@pytest.fixture
def client(server):
    with Client(server.url) as connected:
        yield connected


@pytest.fixture(scope="module")
def idle(tmp_path_factory, shared_cache):
    """A server with no workers, on which nothing ever finishes."""
    home, env = tmp_path_factory.mktemp("idle"), {"KERNELJUDGE_REQUIRE_KEYS": "1"}
    with Server(home, shared_cache, "--no-workers", env=env) as running:
        running.key = running.create_key("ada")
        yield running


def requests(*codes):
    return [GradeRequest(problem=2, code=code, **SMALL) for code in codes]


def test_importing_is_cheap():
    check = (
        "import sys, kerneljudge; assert 'httpx' not in sys.modules;"
        "from kerneljudge import Client, AsyncClient; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], cwd=ROOT, check=True)


def test_submit_then_wait(client):
    result = client.wait(client.submit(2, TILED, **SMALL))
    assert (result.verdict, result.ranked) == ("correct", True)


def test_many_come_back_in_order_and_equal_rollouts_get_equal_results(client):
    results = client.grade_many(requests(script(), "no code \ud800", WRONG, "x" * (2 << 20), script()))
    assert [result.verdict for result in results] == [
        "correct",
        "invalid",
        "wrong_answer",
        "invalid",
        "correct",
    ]
    assert results[0] == results[4] and "1 MiB" in results[3].message
    assert client.grade_many([]) == []


def test_more_than_a_batch_holds_is_sent_as_several(server, monkeypatch):
    monkeypatch.setattr(batches, "MAX_BATCH_ITEMS", 2)
    asked = [GradeRequest(problem=number, code="", **SMALL) for number in range(1, 6)]

    async def grade(url):
        async with AsyncClient(url) as client:
            return await client.grade_many(asked)

    with Proxy(server.url) as proxy:
        assert [result.problem for result in asyncio.run(grade(proxy.url))] == [1, 2, 3, 4, 5]
    assert len(proxy.posts) == 3


def test_a_reference_with_its_options(client):
    result = client.grade(reference=REFERENCE, code=DECOY, dtype="bf16", metadata={"a": None}, device="cpu")
    assert (result.verdict, result.dtype, result.metadata) == ("correct", "bf16", {"a": None})
    with pytest.raises(TypeError, match="Give the code"):
        client.grade(reference=REFERENCE)


def test_only_what_was_set_is_sent_and_each_reference_once(server):
    with Proxy(server.url) as proxy, Client(proxy.url, require_gpu=False) as client:
        client.submit(2, "", size="small")
        asked = [{"reference": source, "code": ""} for source in (REFERENCE, BROKEN_REFERENCE, REFERENCE)]
        digests = [result.reference_sha256 for result in client.grade_many(asked)]
    single, batch = map(json.loads, proxy.bodies)
    assert single == {"problem": 2, "code": "", "size": "small"}
    assert batch == {
        "items": [{"code": "", "reference_index": index} for index in (0, 1, 0)],
        "references": [REFERENCE, BROKEN_REFERENCE],
    }
    assert digests == [GradeRequest(**each).reference_sha256 for each in asked]


def test_a_reference_counts_once_towards_a_batchs_size(monkeypatch):
    monkeypatch.setattr(batches, "MAX_BATCH_BODY_BYTES", 200_000)
    asked = [GradeRequest(reference=letter * 100_000, code="") for letter in "aaabba"]
    assert [list(chunk) for chunk in batches.chunks(dict(enumerate(asked)))] == [[0, 1, 2], [3, 4], [5]]


def test_metadata_of_many_values_is_spread_over_batches(monkeypatch):
    monkeypatch.setattr(batches, "MAX_BODY_VALUES", 2500)
    asked = [GradeRequest(problem=2, code="," * 9999, metadata={"tokens": [0] * 1000})] * 5
    assert [list(chunk) for chunk in batches.chunks(dict(enumerate(asked)))] == [[0, 1], [2, 3], [4]]


def test_a_bad_item_costs_only_itself(client):
    tasks = [{"problem": 99}, {"problem": 2}, {"reference": "#" * (1 << 19)}, {"problem": "level9/1"}] * 2
    results = client.grade_many(
        task | SMALL | {"code": "", "metadata": {"at": at}} for at, task in enumerate(tasks)
    )
    assert [result.metadata["at"] for result in results] == list(range(8))
    assert [result.fault for result in results] == ["reference", None, "reference", "reference"] * 2
    assert results[1].verdict == "invalid" and "no problem level9/1" in results[7].message
    with pytest.raises(Refused, match="no problem 99"):
        client.grade_many([GradeRequest(problem=99, code="", **SMALL)])


def test_a_malformed_item_costs_only_itself(client):
    good = {"problem": 2, "code": ""} | SMALL
    bad = [good | {"metadata": {"log": "x" * 20_000}}, good | {"problem": "19_ReLU.py"}]
    results = client.grade_many([bad[0], good, bad[1]])
    assert [result.verdict for result in results] == ["internal_error", "invalid", "internal_error"]
    assert "16 KiB" in results[0].message and "19_ReLU.py" in results[2].message
    with pytest.raises(ValueError, match="16 KiB"):
        client.grade_many(bad)


def test_a_prompt_is_never_the_answer(client):
    asking = {"role": "user", "content": TILED}
    for code in (asking, [asking], ({"role": "system", "content": "Be brief."}, asking)):
        assert client.grade(2, code, **SMALL).verdict == "invalid"


def test_code_that_is_only_too_long_as_json_is_graded(client):
    asked = {"problem": 2, "code": "\n" * (1 << 20), **SMALL}
    results = [client.grade(**asked), *client.grade_many([asked]), client.wait(client.submit(**asked))]
    assert [result.message for result in results] == ["The submission is empty."] * 3


@pytest.mark.parametrize(
    "code",
    [
        {"role": "assistant", "content": "answer"},
        [
            {"role": role, "content": text}
            for role, text in [("assistant", "draft"), ("assistant", "answer"), ("user", "more")]
        ],
        [{"type": "thinking", "thinking": "draft"}, {"type": "text", "text": "answer"}],
        create_model("Message", role=(str, "assistant"), content=(str, "answer"))(),
    ],
)
def test_chat_messages_are_code(server, client, code):
    assert server.http.get(f"/v1/submissions/{client.submit(2, code, **SMALL)}/code").text == "answer"


def test_problems_and_prompts(client):
    assert [problem.key for problem in client.problems()] == [f"level1/{number}" for number in range(1, 19)]
    prompt = client.prompt("level1/2", dtype="fp16", language="triton")
    assert prompt.startswith("Write a Triton kernel") and "contiguous float16" in prompt


def test_a_client_can_be_pickled_after_use(server, client):
    prompt = client.prompt(2)
    with pickle.loads(pickle.dumps(client)) as copy:
        assert copy.prompt(2) == prompt
    assert asyncio.run(pickle.loads(pickle.dumps(AsyncClient(server.url))).prompt(2)) == prompt


def test_an_async_client_outlives_its_event_loop(server):
    client = AsyncClient(server.url, retries=0)
    assert [asyncio.run(client.grade(2, "", **SMALL)).verdict for _ in range(2)] == ["invalid"] * 2


def test_only_an_unfinished_submission_is_cancelled(client, idle):
    done = client.submit(2, "", **SMALL)
    assert client.wait(done).verdict == "invalid" and not client.cancel(done)
    with Client(idle.url, key=idle.key, require_gpu=False) as waiting:
        queued = waiting.submit(2, "")
        assert waiting.cancel(queued)
        with pytest.raises(ClientError, match="was cancelled"):
            waiting.wait(queued)


def test_a_server_without_a_gpu_is_refused_before_anything_is_submitted(server):
    with Proxy(server.url) as proxy, Client(proxy.url) as client:
        with pytest.raises(NoWorker, match="GPU"):
            client.grade(2, script())
        with pytest.raises(NoWorker, match="GPU"):
            client.grade_many([GradeRequest(problem=2, code=script())])
    assert proxy.posts == []
    with Client(server.url, require_gpu=False) as client:
        assert client.grade(2, "").verdict == "invalid"


def test_a_lost_answer_does_not_submit_twice(server):
    with (
        Proxy(server.url, ["lose the answer", (502, {})]) as proxy,
        Client(proxy.url, model="lost") as client,
    ):
        id = client.submit(2, "", **SMALL)
    assert len(proxy.posts) == 3
    listed = server.http.get("/v1/submissions", params={"model": "lost"}).json()["submissions"]
    assert [submission["id"] for submission in listed] == [id]


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(server, as_date):
    due = int(time.time()) + 2
    header = {"Retry-After": formatdate(due, usegmt=True) if as_date else "2"}
    with Proxy(server.url, [(429, header)]) as proxy, Client(proxy.url) as client:
        client.submit(2, "", **SMALL)
    assert proxy.posts[1][0] >= due


def test_a_pause_past_max_wait_is_not_waited_out(server):
    with Proxy(server.url, [(503, {"Retry-After": "9999"})]) as proxy, Client(proxy.url) as client:  # noqa: SIM117
        with pytest.raises(WaitTimeout, match="503"):
            client.grade(2, "", max_wait=60, **SMALL)


def test_a_rejection_is_not_retried(server):
    with Proxy(server.url) as proxy, Client(proxy.url) as client, pytest.raises(Refused, match="99") as error:
        client.grade(99, "", **SMALL)
    assert (error.value.status, len(proxy.posts)) == (422, 1)


def test_an_address_that_is_no_server_of_ours(server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match="after 2 tries"):
            Client(f"127.0.0.1:{closed.getsockname()[1]}", retries=1).prompt(2)
    with Proxy(server.url, [(200, {})]) as proxy, pytest.raises(ClientError, match="does not answer as"):
        Client(proxy.url).submit(2, "", **SMALL)
    with pytest.raises(ValueError, match="not a server's address"):
        Client("ftp://127.0.0.1")


def test_the_key_is_sent_and_may_come_from_the_environment(idle, monkeypatch):
    with pytest.raises(Refused) as error:
        Client(idle.url, key="kj_wrong", require_gpu=False).submit(2, "")
    assert error.value.status == 401
    monkeypatch.setenv("KERNELJUDGE_KEY", idle.key)
    assert idle.get(Client(idle.url, require_gpu=False).submit(2, ""))["author"] == "ada"


def test_max_wait_leaves_a_submission_queued_and_cancels_a_batch(idle):
    client = Client(idle.url, key=idle.key, require_gpu=False, model="late")
    with pytest.raises(WaitTimeout, match="still queued"):
        client.grade(2, script(), max_wait=0.2)
    with pytest.raises(TimeoutError) as error:
        client.grade_many([GradeRequest(problem=2, code=script())], max_wait=0.2)
    assert error.value.results == [None]
    listed = idle.http.get("/v1/submissions", params={"model": "late"}).json()["submissions"]
    assert [submission["status"] for submission in listed] == ["cancelled", "queued"]


def test_a_wait_for_a_worker_that_never_comes_ends(idle, monkeypatch, caplog):
    monkeypatch.setattr(flows, "WORKER_PATIENCE_SECONDS", 0)
    monkeypatch.setattr("kerneljudge.client.api.POLL_SECONDS", 0.1)
    with pytest.raises(NoWorker, match="Gave up"):
        Client(idle.url, key=idle.key, require_gpu=False).grade(2, script())
    assert "worker" in caplog.text


@pytest.fixture
def example(server, monkeypatch):
    """Runs a block of docs/client.md as it stands, but at the small size on this server's CPU."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "client.md").read_text(), re.DOTALL)
    assert len(blocks) == 4

    def small(**fields):
        return GradeRequest(**fields | SMALL)

    monkeypatch.setattr(kerneljudge, "GradeRequest", small)
    monkeypatch.setattr("kerneljudge.client.clients.GradeRequest", small)

    def run(number, **names):
        exec(blocks[number].replace("http://127.0.0.1:8000", server.url), names)
        return names

    return run


def test_the_documented_first_call(example, capsys):
    example(0, response=f"Here:\n```python\n{WRONG}```")
    assert capsys.readouterr().out.startswith("wrong_answer 0.0")


def test_the_documented_reward(example):
    rewards = example(1, rollouts=[TILED, script(), "Sorry.", TILED])["rewards"]
    assert rewards[0] == rewards[3] > 0.3 and rewards[1:3] == [0, 0]


def test_the_documented_retry_loop(example):
    answers = iter([script("A @ C"), script(), TILED])
    names = example(2, generate=lambda messages: next(answers))
    prompt, first, second = (message["content"] for message in names["messages"][::2])
    assert names["result"].ranked and "ModelNew" in prompt
    assert "NameError" in first and "return A @ C" in first
    assert "correct" in second and "does not count" in second


def test_the_documented_asyncio_example(example):
    assert [result.verdict for result in example(3, rollouts=["def (", ""])["results"]] == ["invalid"] * 2
