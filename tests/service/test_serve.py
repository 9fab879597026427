"""`kerneljudge serve` as a user meets it."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from tests.service.faults import script
from tests.service.harness import KERNELJUDGE, REPOSITORY, Command, Server, environment, eventually

CPU_EXAMPLE = (REPOSITORY / "examples" / "cpu_tiled.py").read_text()


@pytest.fixture(scope="module")
def server(tmp_path_factory, shared_cache):
    with Server(tmp_path_factory.mktemp("home"), shared_cache) as server:
        yield server


def grade(server, code, **fields):
    return server.wait(server.submit(code, **fields))["result"]


def test_a_raw_response_is_graded_and_logged_under_its_id(server):
    one = server.submit(f"Here it is.\n```python\n{CPU_EXAMPLE}```\nEnjoy!", model="m")
    result = server.wait(one)["result"]
    assert (result["verdict"], result["implementation"], result["ranked"]) == ("correct", "custom", True)
    assert server.http.get("/v1/leaderboard?problem=2").json()["entries"][0]["submission_id"] == one
    server.wait_for_output(f'"done", "submission": "{one}"')
    events = [json.loads(line) for line in server.output.splitlines() if one in line]
    assert sorted(event["message"] for event in events) == ["accepted", "built", "done"]


def test_a_script_that_builds_in_forward_goes_back_to_the_build_queue(server):
    lazy = CPU_EXAMPLE.replace("extension = load_inline(", "build = lambda: load_inline(").replace(
        "        return extension.matmul_tiled(A, B)",
        "        if not hasattr(self, 'built') and A.sum().item() != 0:\n"
        "            self.built = build()\n"
        "        return self.built.matmul_tiled(A, B)",
    )
    one = server.submit(lazy)
    assert server.wait(one)["result"]["verdict"] == "correct"
    assert f'"needs another build", "submission": "{one}"' in server.output


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_cuda_is_compiled_where_there_is_no_gpu_unless_one_was_asked_for(server):
    code = (REPOSITORY / "examples" / "cuda_naive.py").read_text()
    insisting = server.submit(code, device="cuda")
    assert grade(server, code)["verdict"] == "compiled"
    assert server.get(insisting)["waiting_for"].startswith("No worker with a GPU is alive.")


def test_bad_scripts_get_their_verdicts_and_harm_nothing(server):
    def doing(statement):
        return script().replace("return A @ B", statement)

    expected = {
        "": "invalid",
        "\x7fELF\0\0\1": "invalid",
        doing("import os; os._exit(0)"): "runtime_error",
        doing("import ctypes; ctypes.string_at(0)"): "runtime_error",
        doing("raise ValueError('\\0\\ud800')"): "runtime_error",
        script(): "correct",
    }
    items = [{"problem": 2, "size": "small", "code": code} for code in expected]
    batch = server.http.post("/v1/batches", json={"items": items}).json()["id"]
    eventually(lambda: server.http.get(f"/v1/batches/{batch}?wait=30").json()["status"] == "done")
    submissions = server.http.get(f"/v1/batches/{batch}").json()["submissions"]
    assert [one["result"]["verdict"] for one in submissions] == list(expected.values())


def test_a_huge_body_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60) as connection:
        connection.sendall(
            b"POST /v1/submissions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n"
        )
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_it_listens_on_loopback_and_no_trusted_process_but_the_referee_loads_torch(server):
    api = psutil.Process(server.process.pid)
    assert {one.laddr.ip for one in api.net_connections() if one.status == "LISTEN"} == {"127.0.0.1"}
    for process in (api, server.worker("build"), server.worker("cpu")):
        assert "libtorch" not in Path(f"/proc/{process.pid}/maps").read_text()


def test_a_taken_port_is_explained(server):
    argv = [*KERNELJUDGE, "serve", "--port", str(urlsplit(server.url).port)]
    second = subprocess.run(argv, env=server.env, capture_output=True, text=True)
    assert (second.returncode, second.stderr.startswith("Cannot listen on 127.0.0.1")) == (1, True)


def test_workers_that_cannot_start_stop_the_server_with_their_reason(tmp_path):
    env = environment(tmp_path, "/usr/lib/readable-by-submissions")
    argv = [*KERNELJUDGE, "serve", "--port", "0", "--device", "cpu"]
    ran = subprocess.run(argv, env=env, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "which submissions can read" in ran.stderr and "Traceback" not in ran.stderr


@pytest.mark.parametrize("moment", ["imports", "workers"])
def test_ctrl_c_again_and_again_during_the_start(moment, tmp_path, shared_cache):
    argv = [*KERNELJUDGE, "serve", "--port", "0", "--device", "cpu"]
    with Command(argv, environment(tmp_path, shared_cache, {"PYTHONPROFILEIMPORTTIME": "1"})) as serve:
        serve.wait_for_output({"imports": "sqlalchemy", "workers": "fastapi"}[moment])
        while serve.process.poll() is None:
            serve.descendants()
            serve.process.send_signal(signal.SIGINT)
            time.sleep(0.02)
        assert serve.process.returncode in (0, -signal.SIGINT)
        assert "Traceback" not in serve.output


STOPPED_IN_A_FINALIZER = """
import signal, sys, time
from app.cli.service_setup import supervised
from common.settings import Settings

class Signals:
    def __del__(self):
        signal.raise_signal(int(sys.argv[1]))

with supervised(Settings(), []):
    Signals()
    time.sleep(20)
    print("went on")
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_that_arrives_in_a_finalizer_is_not_lost(how, tmp_path, shared_cache):
    argv = [sys.executable, "-c", STOPPED_IN_A_FINALIZER, str(how.value)]
    ran = subprocess.run(argv, env=environment(tmp_path, shared_cache), capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")


def test_ctrl_c_answers_long_polls_and_a_restart_has_the_results(server):
    done = server.submit("")
    before = server.wait(done)
    never = server.submit("pass", gpu="absent")
    api = psutil.Process(server.process.pid)
    connections = len(api.net_connections())
    with ThreadPoolExecutor(1) as pool:
        poll = pool.submit(
            httpx.get, f"{server.url}/v1/submissions/{never}?wait=60", timeout=90, trust_env=False
        )
        eventually(lambda: len(api.net_connections()) > connections)
        server.get(never, wait=0.2)
        assert server.stop() == 0
        assert poll.result().json()["status"] == "queued"
    assert "Traceback" not in server.output

    server.argv.append("--no-workers")
    server.start()
    assert server.get(done) == before
    assert server.http.get("/v1/workers").json()["workers"] == []
