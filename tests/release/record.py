"""Writes a folder of data/. record.sh runs it on a release's tree, so these imports are 7768f72's."""

import contextlib
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

from kerneljudge.settings import Settings
from kerneljudge.store.database import Database
from tests.batch.helpers import reference, script, write_jsonl
from tests.service.harness import KERNELJUDGE, REPOSITORY, Server, environment, eventually
from tests.service.servers import Postgres
from tests.service.store_driver import StoreDriver
from worker.hardware.devices import find_devices
from worker.service.assignment import Assignment
from worker.service.handlers import BuildHandler, describe_worker

CACHE = Path(os.environ.get("KERNELJUDGE_TEST_CACHE", "cache")).resolve()
EVERYTHING = "/v1/submissions?all=true"
CPU = find_devices("cpu")[0]
# Its bundle describes an extension, and holds no library, which would fit only one machine.
FALLS_BACK = """from torch.utils.cpp_extension import load_inline

try:
    load_inline(name="broken", cpp_sources="int run() { return missing; }", functions=["run"])
except Exception:
    pass
""" + script()
RELU, TANH = reference(), reference("x.tanh()")
OWN_RELU = """import torch
from torch.utils.cpp_extension import load_inline

SOURCE = '''torch::Tensor relu(torch::Tensor x) {
    auto y = torch::empty_like(x);
    const float* in = x.data_ptr<float>();
    float* out = y.data_ptr<float>();
    for (int64_t i = 0, n = x.numel(); i < n; i++) out[i] = in[i] > 0 ? in[i] : 0;
    return y;
}'''
own = load_inline(name="own", cpp_sources=SOURCE, functions=["relu"])

class ModelNew(torch.nn.Module):
    def forward(self, x):
        return own.relu(x)
"""


def solution(expression):
    return script(expression).replace("A, B", "x")


def save(path, value):
    path.write_text(json.dumps(value, separators=(",", ":"), ensure_ascii=False) + "\n")


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def item(code, problem=2):
    return {"problem": problem, "size": "small", "code": code}


def post(server, path, body, key=None, **headers):
    return server.http.post(path, json=body, headers=bearer(key) | headers).raise_for_status().json()["id"]


def command(server, *arguments):
    argv = [*KERNELJUDGE, *arguments]
    return subprocess.run(argv, env=server.env, check=True, capture_output=True, text=True).stdout.strip()


def finished_work(server):
    keys = {name: command(server, "keys", "create", name) for name in ("ada", "revoked")}
    keys["limited"] = command(server, "keys", "create", "limited", "--max-queued", "1")
    command(server, "keys", "revoke", keys["revoked"].split("_")[1])
    ada = keys["ada"]
    repeated = item(script("A @ B + 1", note="café →")) | {"model": "modèle"}
    batch = [item(script()), item(script()), item("No code."), item(script("A @@ B"), problem=6)]
    batch.append({"reference": TANH, "code": solution("x.relu()"), "metadata": {"step": 3}})
    Path("mine").mkdir(exist_ok=True)
    Path("mine/relu.py").write_text(RELU)
    command(server, "problems", "add", "mine")
    half = {"reference": TANH, "code": solution("x.tanh()"), "dtype": "bf16"}
    ids = {
        "added": post(server, "/v1/submissions", {"problem": "mine/relu", "code": OWN_RELU}),
        "half": post(server, "/v1/submissions", half),
        "ranked": post(server, "/v1/submissions", item((REPOSITORY / "examples/cpu_tiled.py").read_text())),
        "private": post(server, "/v1/submissions", item(script(note="mine")) | {"private": True}, ada),
        "regraded": post(server, "/v1/submissions", repeated, ada, **{"Idempotency-Key": "once"}),
        "batch": post(server, "/v1/batches", {"name": "first", "model": "m", "items": batch}, ada),
    }

    def get(path):
        return server.http.get(path, headers=bearer(ada)).json()

    eventually(lambda: all(one["status"] == "done" for one in get(EVERYTHING)["submissions"]), 900)
    command(server, "regrade", ids["regraded"])
    eventually(lambda: len(get(f"/v1/submissions/{ids['regraded']}/results")) == 2)
    return {"keys": keys, "ids": ids, "repeated": repeated}


def build_next(settings):
    """Takes a job through the build, as if the run worker had stopped just then."""
    with (
        contextlib.closing(Database(settings)) as database,
        contextlib.closing(BuildHandler(settings)) as handler,
    ):
        store = StoreDriver(database)
        abi = describe_worker(settings, "build", Assignment()).abi
        store.run_worker(CPU.name, "cpu", CPU.arch, abi)
        lease = store.lease(store.builder(abi))
        bundle = handler.handle(lease)
        assert isinstance(bundle, bytes) and store.settle(lease, bundle), bundle
        with database.engine.begin() as connection:
            connection.exec_driver_sql("DELETE FROM workers")


def answers(server, record):
    ids, ada = record["ids"], record["keys"]["ada"]
    listed = server.http.get(EVERYTHING, headers=bearer(ada)).json()["submissions"]
    paths = [EVERYTHING, f"/v1/batches/{ids['batch']}", f"/v1/submissions/{ids['regraded']}/results"]
    paths += [f"/v1/leaderboard?problem={problem}&unranked=true" for problem in (2, "mine/relu")]
    paths += ["/v1/problems/mine/relu"]
    paths += [f"/v1/submissions/{one['id']}" for one in listed if not one["batch_id"]]
    texts = [f"/v1/submissions/{one['id']}/{part}" for one in listed for part in ("code", "reference")]
    return {
        "answers": {path: server.http.get(path, headers=bearer(ada)).json() for path in paths},
        "texts": {path: server.http.get(path, headers=bearer(ada)).text for path in texts},
    }


def fill_database(data, name, env):
    with Server(Path(name).resolve(), CACHE, env=env) as server:
        record = finished_work(server)
    with Server(Path(name).resolve(), CACHE, "--no-workers", env=env) as server:
        record["ids"]["built"] = server.submit(FALLS_BACK)
        build_next(server.settings)
        record["ids"]["queued"] = server.submit(solution("x.tanh()"), None, reference=TANH)
        save(data / f"{name}.json", record | answers(server, record))


def record_databases(data):
    fill_database(data, "sqlite", {})
    with contextlib.closing(sqlite3.connect("sqlite/kerneljudge.db")) as connection:
        (data / "sqlite.sql").write_text("\n".join(connection.iterdump()) + "\n")
    with Postgres() as postgres:
        url = postgres.new_database()
        fill_database(data, "postgresql", {"KERNELJUDGE_DATABASE_URL": url})
        dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
    # Without psql's own commands, any driver can load it.
    (data / "postgresql.sql").write_text(re.sub(r"(?m)^(--.*|\\(un)?restrict .*|)\n", "", dump))


def record_out_folder(data):
    """`grade --out` is interrupted after two of its three rows."""
    slow = "import time\ntime.sleep(3)\n" + script("A @ B + 2")
    rows = [{"reference": TANH, "code": solution(each)} for each in ("x.tanh()", "x.relu()")]
    write_jsonl("rows.jsonl", [*rows, {"problem": 2, "code": slow}])
    argv = [*KERNELJUDGE, "grade", "rows.jsonl", "--out", "out", "--device", "cpu"]
    results = Path("out/results.jsonl")
    env = environment(Path("grade").resolve(), CACHE, {"KERNELJUDGE_BUILD_JOBS": "1"})
    with subprocess.Popen(argv, env=env) as run:
        eventually(lambda: results.exists() and results.read_text().count("\n") == 2)
        run.send_signal(signal.SIGTERM)
    assert run.returncode == 130 and results.read_text().count("\n") == 2
    shutil.copy("rows.jsonl", data)
    shutil.copytree("out", data / "out")


if __name__ == "__main__":
    assert Settings().database_url is None, "KERNELJUDGE_DATABASE_URL would receive the test data."
    folder = Path(sys.argv[1])
    record_databases(folder)
    record_out_folder(folder)
