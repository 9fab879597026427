"""GET /v1/leaderboard, which the problem's page is drawn from."""

import pytest

from tests.pages.filling import H100, correct, failed, grade, store
from tests.pages.marks import on_both_databases


def board(client, **query):
    return client.get("/v1/leaderboard", params={"problem": 2, **query}).raise_for_status().json()


def places(client, **query):
    return [(entry["rank"], entry["model"]) for entry in board(client, **query)["entries"]]


@on_both_databases
def test_each_entrant_appears_once_with_its_best(client, database):
    first = store(database, correct(8.0), model="a")
    best = store(database, correct(4.0), model="a")
    store(database, correct(6.0), model="a")
    other = store(database, correct(5.0), model="a", author="other")
    store(database, failed(), model="b")
    store(database, correct(1.0, problem=1), model="b")

    found = board(client)
    assert [(entry["submission_id"], entry["speedup"]) for entry in found["entries"]] == [
        (best, 0.5),
        (other, 0.4),
    ]
    assert [record["submission_id"] for record in found["records"]] == [first, best]
    assert found["baseline_ms"] == 2.0

    grade(database, best, failed())
    assert [entry["runtime_ms"] for entry in board(client)["entries"]] == [5.0, 6.0]
    assert [record["runtime_ms"] for record in board(client)["records"]] == [8.0, 6.0, 5.0]


@pytest.mark.parametrize(
    ("fields", "query"),
    [
        ({"hardware": "NVIDIA A10"}, {"gpu": "a10"}),
        ({"size": "small"}, {"size": "small"}),
        ({"precision": "tf32"}, {"precision": "tf32"}),
        ({"rules_version": 0}, {"rules_version": 0}),
    ],
)
def test_times_compare_only_within_a_league(client, database, fields, query):
    store(database, correct(5.0), model="usual")
    store(database, correct(1.0, **fields), model="apart")
    assert places(client) == [(1, "usual")]
    assert places(client, **query) == [(1, "apart")]


def test_a_whole_name_picks_its_own_card(client, database):
    store(database, correct(1.0, hardware="NVIDIA H200 NVL"), model="nvl")
    store(database, correct(1.0, hardware="NVIDIA H200"), model="plain")
    assert places(client, gpu="NVIDIA H200") == [(1, "plain")]
    assert board(client, gpu=H100)["league"] is None


def test_ties_do_not_chain_and_survive_paging(client, database):
    for model, ms in zip("abcde", [10.0, 10.15, 10.3, 10.4, 12.0], strict=True):
        store(database, correct(ms, spread=0.01), model=model)
    assert places(client) == [(1, "a"), (1, "b"), (3, "c"), (3, "d"), (5, "e")]
    assert places(client, offset=3, limit=1) == [(3, "d")]
    assert [board(client, offset=offset, limit=2)["next_offset"] for offset in (0, 2, 3)] == [2, 4, None]


def test_jitter_buys_no_tie(client, database):
    store(database, correct(10.0), model="steady")
    store(database, correct(11.0, spread=0.5), model="jittery")
    assert places(client) == [(1, "steady"), (2, "jittery")]


def test_unranked_entries_are_apart_and_say_why(client, database):
    store(database, correct(1.0, ranked=False, unranked_reason="cuBLAS did it."), model="a")
    store(database, correct(5.0), model="a")
    assert board(client)["unranked"] == []
    found = board(client, unranked=True)
    assert [entry["runtime_ms"] for entry in found["entries"] + found["records"]] == [5.0, 5.0]
    assert [(one["rank"], one["unranked_reason"]) for one in found["unranked"]] == [(None, "cuBLAS did it.")]


@pytest.mark.parametrize(("query", "status"), [("problem=99", 404), ("", 422), ("problem=2&limit=0", 422)])
def test_bad_queries(client, query, status):
    answer = client.get(f"/v1/leaderboard?{query}")
    assert (answer.status_code, list(answer.json())) == (status, ["detail"])
