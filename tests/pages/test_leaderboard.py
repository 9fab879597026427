"""GET /v1/leaderboard, which the problem's page is drawn from."""

import csv
import io
import re

import pytest

from tests.pages.filling import H100, correct, failed, grade, store
from tests.pages.marks import on_both_databases
from tests.pages.reading import link, words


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


def test_a_tie_keeps_its_badge_across_pages_and_the_end_is_named(client, database):
    for model, ms in zip("abc", [10.0, 10.01, 12.0], strict=True):
        store(database, correct(ms), model=model)
    pages = [words(client.get(f"/problems/2/?limit=1&offset={offset}")) for offset in range(4)]
    assert ["anonymous tie" in text for text in pages] == [True, True, False, False]
    assert ["ends before place" in text for text in pages] == [False, False, False, True]
    assert "ends before place 100" in words(client.get("/problems?offset=99"))


def test_an_unsolved_problems_link_keeps_the_league(client, database):
    store(database, correct(1.0, size="v0", precision="tf32"))
    unsolved = client.get(link(client.get("/"), "Batched matrix product"))
    assert f"No ranked entries for {H100}, size v0, class tf32" in words(unsolved)


def test_results_of_earlier_rules_stay_in_sight(client, database):
    store(database, correct(1.0, rules_version=2), model="earlier")
    assert "rules version 2" in words(client.get("/")) and places(client) == [(1, "earlier")]
    store(database, correct(5.0), model="present")
    assert places(client) == [(1, "present")]
    for path in ("/", "/problems/2"):
        assert "earlier anonymous" in words(client.get(link(client.get(path), "2")))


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


@on_both_databases
def test_a_league_with_no_ranked_entry_is_shown_only_when_asked_for(client, database):
    store(database, correct(1.0, size="small"), model="kernel")
    store(database, correct(1.0, size="v0", ranked=False), model="plain-torch")
    assert places(client) == [(1, "kernel")]
    for path in ("/", "/problems/2"):
        assert "kernel anonymous" in words(client.get(path))
        assert f"No ranked entries for {H100}, size v0, class fp32 yet" in words(
            client.get(f"{path}?size=v0")
        )
        assert "No ranked entries for A100, size full yet" in words(client.get(f"{path}?gpu=A100&size=full"))
    assert "plain-torch" in client.get("/problems/2?size=v0").text


@on_both_databases
def test_a_board_has_one_baseline_so_speedups_follow_ranks(client, database):
    store(database, correct(2.0, baseline_ms=2.0), model="a")
    store(database, correct(4.0, baseline_ms=8.0), model="b")
    assert [entry["speedup"] for entry in board(client)["entries"]] == [1.0, 0.5]
    store(database, correct(1.0, baseline_ms=8.0), model="c")
    assert [entry["speedup"] for entry in board(client)["entries"]] == [8.0, 4.0, 2.0]
    assert re.search("1 c .* 8.00x 2 a .* 4.00x 3 b .* 2.00x Authors", words(client.get("/")))


def test_a_boards_links_keep_its_league_and_reach_every_unranked_entry(client, database):
    for size in ("full", "small"):
        store(database, correct(1.0, size=size), model="on-h100")
    other = {"hardware": "NVIDIA L4", "precision": "tf32"}
    store(database, correct(1.0, size="small", **other), model="small-l4")
    for number in range(5):
        store(database, correct(2.0 + number, ranked=number < 2, **other), model=f"m{number}")
    first = client.get("/problems/2?gpu=L4&size=full&unranked=true&limit=1")
    second = client.get(link(first, "Slower"))
    third = client.get(link(second, "Slower"))
    shown = [re.findall(r"<bdi>(m\d)<", page.text) for page in (first, second, third)]
    assert shown == [["m0", "m2"], ["m1", "m3"], ["m4"]] and "Slower" not in third.text
    assert "small-l4" in client.get(link(first, "small")).text
    assert all(
        "L4" in address for address in re.findall(r'href="(/problems/2[^"]*)"[^>]*>(?:v0|fp16)<', first.text)
    )
    empty = client.get(link(first, "v0"))
    assert "for NVIDIA L4, size v0, class tf32" in words(empty)


def test_a_board_exports_whole_and_its_text_stays_text(client, database):
    names = ["=1+1", 'Zoë, "quoted"', "library"]
    for number, name in enumerate(names):
        store(database, correct(1.0 + number, ranked=number < 2), model=name)

    def rows(answer):
        assert answer.headers["content-disposition"] == 'attachment; filename="level1-2.csv"'
        return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))

    found = rows(client.get(link(client.get("/problems/2?limit=1&unranked=true"), "CSV")))
    assert [(row["rank"], row["model"], float(row["speedup"])) for row in found] == [
        ("1", "'=1+1", 2.0),
        ("2", names[1], 1.0),
        ("", "library", 2 / 3),
    ]
    assert {(row["hardware"], row["size"], row["baseline_ms"]) for row in found} == {(H100, "full", "2.0")}
    assert len(rows(client.get("/v1/leaderboard.csv?problem=2"))) == 2
    assert rows(client.get("/v1/leaderboard.csv?problem=2&gpu=A100")) == []
