import contextlib
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fastapi.testclient import TestClient
from pydantic import ValidationError
from sqlalchemy import text

from app.api.factory import create_app
from common.settings import Settings
from store import batches, sources
from store.database import Database, SchemaTooNew
from store.leaderboard import tables as board_tables
from tests.service.harness import REPOSITORY, eventually
from tests.service.servers import PgBouncer
from tests.service.store_driver import StoreDriver


def test_the_migrations_make_exactly_the_tables(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), board_tables.Entry.metadata) == []


def test_many_can_migrate_at_once(store_settings):
    def migrate(_):
        with contextlib.closing(Database(store_settings)) as database:
            database.migrate()
            with database.session() as session:
                return session.scalar(text("SELECT count(*) FROM alembic_version"))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(migrate, range(4))) == [1] * 4


def test_a_database_from_a_later_release_is_refused(database):
    with database.transaction() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SchemaTooNew, match="9999"):
        database.migrate()


STOPS_WHILE_WRITING = """
import fcntl, os, signal, sqlite3, sys
fcntl.flock(lock := open(sys.argv[1] + "-lock"), fcntl.LOCK_EX)
(connection := sqlite3.connect(sys.argv[1])).execute("BEGIN IMMEDIATE")
print(flush=True)
os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.mark.timeout(60)
def test_a_process_stopped_with_sqlites_lock_hangs_no_other(settings, monkeypatch):
    def post(_=None):
        return http.post("/v1/submissions", json={"problem": 2, "code": "pass"}).status_code

    with TestClient(create_app(settings), base_url="http://localhost") as http:
        command = [sys.executable, "-c", STOPS_WHILE_WRITING, settings.database_file]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as holder:
            try:
                holder.stdout.readline()
                monkeypatch.setattr("store.database.LOCK_SECONDS", 0.1)
                assert post() == 503
                # Nobody waits a second time for the same holder, so readers still get threads.
                monkeypatch.setattr("store.database.LOCK_SECONDS", 3600)
                with ThreadPoolExecutor(4) as pool:
                    assert set(pool.map(post, range(8))) == {503}
                assert [http.get(path).status_code for path in ("/v1/submissions", "/readyz")] == [200, 503]
                with contextlib.closing(Database(settings)) as another:
                    another.migrate()
            finally:
                holder.send_signal(signal.SIGKILL)
        eventually(lambda: http.get("/readyz").status_code == 200)
        assert post() == 202
        assert len(http.get("/v1/submissions").json()["submissions"]) == 1


@pytest.mark.parametrize("store_settings", ["sqlite"], indirect=True)
def test_sqlite_on_a_full_disk_is_not_ready(http, monkeypatch):
    """There a worker cannot even write why it stands still."""
    monkeypatch.setattr("common.retries.MIN_FREE_BYTES", 1 << 70)
    assert http.get("/readyz").json() == {"detail": "The database's disk is full."}


def test_work_goes_through_pgbouncer(postgres, tmp_path):
    with PgBouncer(postgres.emptied_database()) as bouncer:
        # The second meets the server connections that the first has used.
        for _ in range(2):
            with contextlib.closing(Database(Settings(home=tmp_path, database_url=bouncer.url))) as database:
                database.migrate()
                store = StoreDriver(database)
                ids, workers = [store.submit() for _ in range(7)], (store.builder(), store.run_worker())
                for one in ids:
                    store.grade_next(*workers)
                    assert store.view(one).status == "done"
                with database.session() as session:
                    assert session.scalar(text("SHOW idle_in_transaction_session_timeout")) == "30s"


def test_a_batch_is_made_ready_outside_its_transaction(http, monkeypatch):
    """PostgreSQL ends a transaction that stays silent, and on a busy server this work is slow."""
    pool, held = http.app.state.service.database.engine.pool, []
    for module, name in [(batches, "new_id"), (sources, "source_sha256")]:
        real = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *each, real=real: held.append(pool.checkedout()) or real(*each)
        )
    monkeypatch.setattr("store.database.ROWS_PER_INSERT", 2)
    items = [{"problem": 2, "code": code} for code in "abcde"]
    batch = http.post("/v1/batches", json={"items": items}).json()["id"]
    assert held == [0] * 11
    assert [one["index"] for one in http.get(f"/v1/batches/{batch}").json()["submissions"]] == [0, 1, 2, 3, 4]
    assert http.get("/v1/workers").json()["waiting_to_build"] == 5


def test_whatever_refers_to_a_row_that_pruning_removes_is_indexed():
    """Or the database reads that whole table for each row."""
    for table in board_tables.Entry.metadata.tables.values():
        leading = {
            column for index in (*table.indexes, table.primary_key) for column in list(index.columns)[:1]
        }
        for key in table.foreign_keys:
            if key.column.table.name in ("submissions", "sources", "batches"):
                assert key.parent in leading, key


def test_a_home_may_have_any_name(tmp_path):
    home = tmp_path / "a b?c%20#é"
    with contextlib.closing(Database(Settings(home=home))) as database:
        database.migrate()
    assert (home / "kerneljudge.db").stat().st_size > 0
    assert (home / "kerneljudge.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("field", "url"),
    [
        ("database_url", "mysql://judge@localhost/judge"),
        ("database_url", "postgresql://judge:secret@localhost:port/judge"),
        ("broker_url", "localhost:6379"),
        ("broker_url", "redis://localhost:port"),
    ],
)
def test_a_wrong_url_is_refused_at_once(field, url):
    with pytest.raises(ValidationError, match=field):
        Settings(**{field: url})


def test_every_setting_is_documented():
    page = (REPOSITORY / "docs" / "operating.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []
