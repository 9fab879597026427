"""Writes data/. record.sh runs it with the release's tree on the path, so these imports are the release's."""

import contextlib
import json
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

from interface import describe_interface

from kerneljudge.settings import Settings
from kerneljudge.store.database import Database
from tests.batch.helpers import script, write_jsonl
from tests.service.desk import Desk
from tests.service.harness import KERNELJUDGE, REPOSITORY, Server, environment, eventually
from tests.service.servers import Postgres
from worker.devices import find_devices
from worker.queue.assignment import Assignment
from worker.queue.stages import BuildStage, describe_worker

CACHE = Path("cache").resolve()
CPU = find_devices("cpu")[0]
# Its bundle describes an extension, and holds no library, which would fit only one machine.
FALLS_BACK = """from torch.utils.cpp_extension import load_inline

try:
    load_inline(name="broken", cpp_sources="int run() { return missing; }", functions=["run"])
except Exception:
    pass
""" + script()


def save(path, value):
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")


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
    ids = {
        "ranked": post(server, "/v1/submissions", item((REPOSITORY / "examples/cpu_tiled.py").read_text())),
        "private": post(server, "/v1/submissions", item(script(note="mine")) | {"private": True}, ada),
        "regraded": post(server, "/v1/submissions", repeated, ada, **{"Idempotency-Key": "once"}),
        "batch": post(server, "/v1/batches", {"name": "first", "model": "m", "items": batch}, ada),
    }

    def get(path):
        return server.http.get(path, headers=bearer(ada)).json()

    eventually(lambda: all(one["status"] == "done" for one in get("/v1/submissions")["submissions"]), 900)
    command(server, "regrade", ids["regraded"])
    eventually(lambda: len(get(f"/v1/submissions/{ids['regraded']}/results")) == 2)
    return {"keys": keys, "ids": ids, "repeated": repeated}


def build_next(settings):
    """Takes a job through the build, as if the run worker had stopped just then."""
    with (
        contextlib.closing(Database(settings)) as database,
        contextlib.closing(BuildStage(settings)) as stage,
    ):
        desk = Desk(database)
        abi = describe_worker(settings, "build", Assignment()).abi
        desk.runner(CPU.name, "cpu", CPU.arch, abi, id="run")
        claim = desk.claim(desk.builder(abi, id="build"))
        bundle = stage.handle(claim)
        assert isinstance(bundle, bytes) and desk.settle(claim, bundle), bundle
        with database.engine.begin() as connection:
            connection.exec_driver_sql("DELETE FROM workers")


def answers(server, record):
    ids, ada = record["ids"], record["keys"]["ada"]
    listed = server.http.get("/v1/submissions", headers=bearer(ada)).json()["submissions"]
    paths = ["/v1/submissions", f"/v1/batches/{ids['batch']}", f"/v1/submissions/{ids['regraded']}/results"]
    paths += ["/v1/leaderboard?problem=2&unranked=true"]
    paths += [f"/v1/submissions/{one['id']}" for one in listed if not one["batch_id"]]
    return {
        "answers": {path: server.http.get(path, headers=bearer(ada)).json() for path in paths},
        "code": {
            one["id"]: server.http.get(f"/v1/submissions/{one['id']}/code", headers=bearer(ada)).text
            for one in listed
        },
    }


def fill_database(data, name, env):
    with Server(Path(name).resolve(), CACHE, env=env) as server:
        record = finished_work(server)
    with Server(Path(name).resolve(), CACHE, "--no-workers", env=env) as server:
        record["ids"]["built"] = server.submit(FALLS_BACK)
        build_next(server.settings)
        record["ids"]["queued"] = server.submit(script(note="queued"))
        save(data / f"{name}.json", record | answers(server, record))
        save(data / "openapi.json", server.http.get("/openapi.json").json())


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
    write_jsonl(
        "rows.jsonl", [{"problem": 2, "code": code} for code in (script(), script("A @ B + 1"), slow)]
    )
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
    save(folder / "interface.json", describe_interface())
    record_databases(folder)
    record_out_folder(folder)
