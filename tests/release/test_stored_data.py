"""Databases and an --out folder that the release wrote open whole, and their unfinished work gets done."""

import contextlib
import io
import json
import shutil
import sqlite3
import subprocess
import sys
import zipfile

import psycopg
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import update

from app.api.factory import create_app
from common.settings import Settings
from kerneljudge.result import RULES_VERSION
from store.database import Database
from store.queue.workers import Target
from store.tables import Job
from tests.batch.helpers import environment, kerneljudge, read_jsonl
from tests.pages.filling import correct, store
from tests.release.recorded import DATA, recorded, trimmed
from tests.service.harness import Server
from tests.service.servers import Postgres
from worker.hardware.devices import find_devices
from worker.service.assignment import Assignment
from worker.service.handlers import describe_worker

# A result is reused only on the hardware that gave it.
ON_THE_RECORDED_CPU = """
import sys
from unittest import mock
from app.cli.main import main
with mock.patch("worker.hardware.devices._cpu_name", return_value=sys.argv.pop(1)):
    main()
"""


@pytest.fixture(scope="module")
def postgres():
    with Postgres("-c", "fsync=off") as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def engine(request):
    return request.param


@pytest.fixture
def restored(engine, request, tmp_path):
    """The settings of a service whose database is as the release left it."""
    dump = (DATA / f"{engine}.sql").read_text()
    if engine == "sqlite":
        with contextlib.closing(sqlite3.connect(tmp_path / "kerneljudge.db")) as connection:
            connection.executescript(dump)
        return Settings(home=tmp_path)
    url = request.getfixturevalue("postgres").emptied_database()
    with psycopg.connect(url) as connection:
        connection.execute(dump)
    return Settings(home=tmp_path, database_url=url)


@pytest.fixture
def http(restored):
    with TestClient(create_app(restored), base_url="http://localhost") as client:
        yield client


def bearer(record, name):
    return {"Authorization": f"Bearer {record['keys'][name]}"}


def test_a_database_gives_the_answers_that_it_gave(engine, http):
    record = recorded(engine)
    http.headers.update(bearer(record, "ada"))
    for path, answer in record["answers"].items():
        assert trimmed(http.get(path).json(), answer) == answer, path
    for one, code in record["code"].items():
        assert http.get(f"/v1/submissions/{one}/code").text == code
    for page in (
        "/",
        "/problems/2",
        f"/batches/{record['ids']['batch']}",
        f"/submissions/{record['ids']['ranked']}",
    ):
        assert http.get(page).status_code == 200, page


def test_results_gain_feedback_and_keep_their_league_beside_new_ones(engine, http):
    view = http.get(f"/v1/submissions/{recorded(engine)['ids']['ranked']}").json()
    old = view["result"]
    assert old["feedback"].startswith("Your code is correct.")
    assert old["problem_key"] == view["problem_key"] == f"level1/{view['problem']}"

    same = {name: old[name] for name in ("problem", "size", "device", "hardware", "precision")}
    new = store(http.app.state.service.database, correct(1e6, **same))
    for rules, first in [(RULES_VERSION, new), (1, view["id"])]:
        board = http.get(
            "/v1/leaderboard", params={"problem": view["problem"], "rules_version": rules}
        ).json()
        assert board["entries"][0]["submission_id"] == first
    assert "rules_version=1" in http.get("/").text


def test_keys_keep_their_rights_and_limits(engine, http):
    record = recorded(engine)
    private = f"/v1/submissions/{record['ids']['private']}"
    assert http.get(private).status_code == 404
    statuses = {name: http.get(private, headers=bearer(record, name)).status_code for name in record["keys"]}
    assert statuses == {"ada": 200, "limited": 404, "revoked": 401}
    posts = [
        http.post("/v1/submissions", json=record["repeated"], headers=bearer(record, "limited")) for _ in "12"
    ]
    assert [answer.status_code for answer in posts] == [202, 429]


def test_a_post_that_is_repeated_across_the_upgrade_is_not_submitted_twice(engine, http):
    record = recorded(engine)
    headers = bearer(record, "ada") | {"Idempotency-Key": "once"}
    answer = http.post("/v1/submissions", json=record["repeated"], headers=headers).json()
    assert answer.get("id") == record["ids"]["regraded"], answer


def builds_in_the_bundle(settings):
    with contextlib.closing(sqlite3.connect(settings.home / "kerneljudge.db")) as connection:
        [(packed,)] = connection.execute("SELECT data FROM bundles")
    stored = json.loads(zipfile.ZipFile(io.BytesIO(packed)).read("bundle.json"))
    return [extension["info"] for extension in stored["bundle"]["extensions"]]


def address_the_bundle_to_this_machine(settings):
    worker = describe_worker(settings, "cpu", Assignment(device=find_devices("cpu")[0]))
    with contextlib.closing(Database(settings)) as database:
        database.migrate()
        with database.transaction() as session:
            session.execute(update(Job).where(Job.stage == "run").values(target=Target.of(worker).key))


def test_unfinished_jobs_get_their_verdicts(engine, restored, shared_cache):
    """Work built for other hardware or rules is built again. With SQLite, the bundle has to run as it is."""
    ids = recorded(engine)["ids"]
    if engine == "sqlite":
        stored = builds_in_the_bundle(restored)
        address_the_bundle_to_this_machine(restored)
    env = {"KERNELJUDGE_DATABASE_URL": restored.database_url or ""}
    with Server(restored.home, shared_cache, env=env) as server:
        built, queued = (server.wait(ids[name])["result"] for name in ("built", "queued"))
    assert (built["verdict"], queued["verdict"]) == ("correct", "correct"), (built, queued)
    assert built["rules_version"] == queued["rules_version"] == RULES_VERSION
    if engine == "sqlite":
        assert stored and trimmed(built["builds"], stored) == stored


def test_an_out_folder_is_reported_and_resumed(settings, tmp_path):
    out = shutil.copytree(DATA / "out", tmp_path / "out")
    shutil.copy(DATA / "rows.jsonl", tmp_path)
    before = read_jsonl((out / "results.jsonl").read_text())
    journal = (out / ".kerneljudge/journal.jsonl").read_bytes()
    assert "1/2" in kerneljudge(settings, "report", out, check=True).stdout

    grade = ["grade", "rows.jsonl", "--out", "out", "--device", "cpu"]
    argv = [sys.executable, "-c", ON_THE_RECORDED_CPU, before[0]["hardware"], *grade]
    subprocess.run(argv, cwd=tmp_path, env=environment(settings), check=True)
    after = read_jsonl((out / "results.jsonl").read_text())
    assert [row["verdict"] for row in after] == ["correct", "wrong_answer", "wrong_answer"]
    assert (out / ".kerneljudge/journal.jsonl").read_bytes().startswith(journal)
    # Results of earlier rules stay in the journal, and are graded again.
    assert {row["rules_version"] for row in after} == {RULES_VERSION}
    if before[0]["rules_version"] == RULES_VERSION:
        assert trimmed(after[:2], before) == before
