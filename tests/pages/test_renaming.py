"""kerneljudge problems remove and rename, and what the pages show afterwards."""

import pytest

from tests.pages.marks import on_both_databases
from tests.pages.reading import listed, words
from tests.pages.test_leaderboard import places
from tests.pages.test_references import EDITED, add, solve
from tests.service.test_problems_command import run


@on_both_databases
def test_a_removed_problem_keeps_its_results_and_can_come_back(client, database, settings):
    for key in ("mine/a", "mine/b"):
        add(database, key=key)
        one = solve(database, 1.0, key, model="m")
    assert run(settings, "remove", "mine/b").stdout.startswith("Removed 1: mine/b.")
    assert "m 1 /1" in words(client.get("/?suite=mine")) and "mine/b" not in words(client.get("/problems"))
    assert client.post("/v1/submissions", json={"problem": "mine/b", "code": "x"}).status_code == 422
    assert "has been removed" in words(client.get("/problems/mine/b"))
    assert places(client, problem="mine/b") == [(1, "m")]
    assert "Correct" in words(client.get(f"/submissions/{one}"))

    run(settings, "remove", "mine")
    assert "mine" not in words(client.get("/")) and client.get("/model?name=m").status_code == 200
    add(database, key="mine/b")
    assert "m 1 /1" in words(client.get("/?suite=mine"))


@on_both_databases
def test_everything_follows_a_renamed_problem(client, database, settings):
    for key in ("mine/a", "mine/b", "other/c"):
        add(database, key=key)
    first = solve(database, 1.0, "mine/a", model="early")
    add(database, EDITED, "mine/a")
    second, labelled = (
        solve(database, 1.0, "mine/a", model="m"),
        solve(database, 1.0, "mine/a", reference="x"),
    )
    solve(database, 1.0, "mine/b", model="m"), solve(database, 4.0, "other/c", model="m")

    assert run(settings, "rename", "mine/a", "other/z").stdout == "Renamed mine/a to other/z.\n"
    assert listed(client.get("/submissions?problem=other/z")) == [second, first]
    assert listed(client.get("/submissions?problem=mine/a")) == [labelled]
    assert client.get(f"/v1/submissions/{second}").json()["result"]["problem_key"] == "other/z"
    earlier = client.get(f"/v1/submissions/{first}").json()["reference_sha256"]
    assert places(client, problem="other/z", reference_sha256=earlier) == [(1, "early")]
    assert "1 m 2 /2 50% 50% 1.00x Authors" in words(client.get("/?suite=other"))
    assert "1 m 1 /1 100% 100% 2.00x Authors" in words(client.get("/?suite=mine"))

    run(settings, "rename", "other/", "new")
    solve(database, 0.5, "new/z", model="later")
    assert places(client, problem="new/z") == [(1, "later"), (2, "m")]
    assert client.get("/?suite=other").status_code == 404


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("remove mine/a mine/z", "There is no problem mine/z."),
        ("remove 2", "level1/2 is built in."),
        ("remove none", "No added problem is in a suite none."),
        ("rename mine/a mine/b", "There already is a problem mine/b."),
        ("rename mine/a 2", "There already is a problem level1/2."),
        ("rename mine/a a/b/c", "A problem is a number, or a key"),
        ("rename mine other", "There already is a problem other/b."),
        ("rename mine other/x", "its new name must be one too"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(client, database, settings, arguments, cause):
    for key in ("mine/a", "mine/b", "other/b"):
        add(database, key=key)
    one, before = solve(database, 1.0, "mine/a"), client.get("/problems").text
    ran = run(settings, *arguments.split())
    assert ran.exit_code == 2 and cause in ran.stderr
    assert (client.get("/problems").text, listed(client.get("/submissions?problem=mine/a"))) == (
        before,
        [one],
    )
