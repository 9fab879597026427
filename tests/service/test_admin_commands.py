"""kerneljudge keys and kerneljudge regrade."""

import pytest
import typer
from sqlalchemy import text
from typer.testing import CliRunner

from app.cli import keys, regrade
from store.keys import find_caller
from tests.service.servers import free_port
from tests.service.store_driver import H100


@pytest.fixture
def cli(store_settings):
    commands = typer.Typer()
    commands.add_typer(keys.command, name="keys")
    commands.command("regrade")(regrade.command)
    env = {
        "KERNELJUDGE_HOME": str(store_settings.home),
        "KERNELJUDGE_DATABASE_URL": store_settings.database_url,
    }
    return lambda *arguments, **more: CliRunner().invoke(
        commands, arguments, env=env | more, catch_exceptions=False
    )


def test_a_key_is_shown_once_stored_hashed_and_revocable(cli, store):
    secret = cli("keys", "create", "[red]ada", "--max-queued", "7").stdout.strip()
    caller = store.do(find_caller, secret)
    listed = cli("keys", "list").stdout
    assert listed.splitlines()[1].split()[:4] == [caller.key_id, "[red]ada", "600", "7"]
    stored = store.do(lambda session: session.execute(text("SELECT * FROM api_keys")).all())
    assert secret[-30:] not in f"{stored}{listed}"
    assert cli("keys", "revoke", caller.key_id).exit_code == 0
    assert store.do(find_caller, secret) is None


def test_misuse_is_explained(cli):
    for arguments, cause in [
        (["keys", "create", "a\nb"], "one line"),
        (["keys", "create", "anonymous"], "other than anonymous"),
        (["keys", "revoke", "absent"], "No key has that id"),
        (["regrade"], "Say which submissions"),
        (["regrade", "--problem", "99"], "no problem 99"),
        (["regrade", "--all", "--batch", ""], "is not an id"),
    ]:
        ran = cli(*arguments)
        assert (ran.exit_code, cause in ran.stderr) == (2, True), ran.stderr
    ran = cli(
        "keys", "list", KERNELJUDGE_DATABASE_URL=f"postgresql://judge:hush@127.0.0.1:{free_port()}/judge"
    )
    assert (ran.exit_code, "database cannot be used" in ran.stderr, "hush" in ran.stderr) == (1, True, False)


def test_an_unusable_home_is_explained(tmp_path):
    (tmp_path / "kerneljudge.db").write_text("not a database" * 100)
    for home in (tmp_path, tmp_path / "kerneljudge.db"):
        ran = CliRunner().invoke(keys.command, ["list"], env={"KERNELJUDGE_HOME": str(home)})
        assert (ran.exit_code, ran.stderr.startswith("The database cannot be used")) == (1, True)


def test_a_regrade_replaces_the_result_on_the_same_card_and_keeps_the_old(cli, store, http):
    builder, run_worker = store.builder(), store.run_worker()
    batch = store.submit_batch(["same", "same"])
    store.grade_next(builder, run_worker, rules_version=0)
    store.submit("current")
    store.grade_next(builder, run_worker, "timeout")
    twin = http.get(f"/v1/batches/{batch}").json()["submissions"][1]["id"]
    board = "/v1/leaderboard?problem=2"
    assert len(http.get(board).json()["entries"]) == 1
    store.run_worker("A faster card")

    assert cli("regrade", "--all", "--dry-run").stdout.startswith("Would queue 2 ")
    assert cli("regrade", "--outdated").stdout.startswith("Queued 1 ")
    assert cli("regrade", twin).stdout.startswith("Queued 0 ")
    lease = store.lease(builder)
    assert lease.target.hardware == H100
    assert (store.view(twin).status, store.view(twin).result.verdict) == ("done", "correct")
    store.settle(lease, b"built")
    store.settle(store.lease(run_worker), b"built")
    store.grade_next(builder, run_worker, "wrong_answer")

    history = http.get(f"/v1/submissions/{twin}/results").json()
    assert [past["result"]["verdict"] for past in history] == ["correct", "wrong_answer"]
    view = http.get(f"/v1/batches/{batch}").json()
    assert (view["done"], view["verdicts"]) == (2, {"wrong_answer": 2})
    assert http.get(board).json()["entries"] == []


def test_a_regrade_that_fails_by_our_fault_leaves_the_verdict(cli, store):
    builder, run_worker = store.builder(), store.run_worker()
    one = store.submit()
    store.grade_next(builder, run_worker)
    cli("regrade", one)
    store.grade_next(builder, run_worker, "internal_error")
    assert store.view(one).result.verdict == "correct"
    assert store.lease(builder) is None
