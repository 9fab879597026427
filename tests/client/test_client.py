import asyncio
import re
import socket
import subprocess
import sys
import time
from email.utils import formatdate

import pytest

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
from kerneljudge.client import flows
from tests.batch.helpers import ROOT, script
from tests.client.proxy import Proxy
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
    monkeypatch.setattr(flows, "MAX_BATCH_ITEMS", 2)
    asked = [GradeRequest(problem=number, code="", **SMALL) for number in range(1, 6)]

    async def grade(url):
        async with AsyncClient(url) as client:
            return await client.grade_many(asked)

    with Proxy(server.url) as proxy:
        assert [result.problem for result in asyncio.run(grade(proxy.url))] == [1, 2, 3, 4, 5]
    assert len(proxy.posts) == 3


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
    assert capsys.readouterr().out.startswith("wrong_answer None")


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
