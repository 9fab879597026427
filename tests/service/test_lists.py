"""Filters, the list of batches, and exports."""

import csv
import json
from datetime import UTC, datetime

import pytest
from sqlalchemy import update

from app.api import exports
from store.access import Caller
from store.listing import list_submissions
from store.pruning import prune
from store.tables import Batch, Submission, utc_now

TIMES = ["2026-03-01T23:59:59.5", "2026-03-02T00:00", "2026-03-02T23:59:59.5", "2026-03-03T00:00"]


def send_at(store, table, one, time):
    sent = datetime.fromisoformat(time).replace(tzinfo=UTC)
    store.do(lambda session: session.execute(update(table).where(table.id == one).values(created_at=sent)))


def ids(http, kind, query="", **options):
    return [one["id"] for one in http.get(f"/v1/{kind}?{query}", **options).raise_for_status().json()[kind]]


@pytest.mark.parametrize(("kind", "table"), [("submissions", Submission), ("batches", Batch)])
def test_a_date_means_its_whole_day_and_a_time_its_zone(http, store, kind, table):
    sent = [store.submit() if table is Submission else store.submit_batch("a") for _ in TIMES]
    for one, time in zip(sent, TIMES, strict=True):
        send_at(store, table, one, time)
    for query, places in {
        "since=2026-03-02": [3, 2, 1],
        "until=2026-03-02": [2, 1, 0],
        "since=2026-03-02&until=2026-03-02": [2, 1],
        "until=2026-03-02T00:00": [1, 0],
        "since=2026-03-03T01:00%2B02:00": [3, 2],
        "since=0001-01-01&until=9999-12-31": [3, 2, 1, 0],
    }.items():
        assert ids(http, kind, query) == [sent[place] for place in places], query
    for text in ("yesterday", "1772409600", "2026-02-30", "02/03/2026", "0001-01-01T00:00%2B05:00"):
        answer = http.get(f"/v1/{kind}?since={text}")
        assert (answer.status_code, answer.json()["detail"][:21]) == (422, "since: must be a date"), text


def test_batches_are_listed_filtered_and_paged(http, store):
    ada = store.key("ada")
    done = store.submit_batch("a", name="step 1", model="m")
    store.grade_next(store.builder(), store.run_worker())
    cancelled, running = store.submit_batch("b", model="m"), store.submit_batch("c", author="bob")
    http.post(f"/v1/batches/{cancelled}/cancel")
    body = {"private": True, "items": [{"problem": 2, "code": ""}]}
    private = http.post("/v1/batches", json=body, headers=ada).json()["id"]
    assert ids(http, "batches", headers=ada) == [private, running, cancelled, done]
    for query, found in {
        "": [running, cancelled, done],
        "status=done": [done],
        "status=running": [running],
        "status=cancelled&model=m": [cancelled],
        "name=step 1": [done],
        "author=bob": [running],
    }.items():
        assert ids(http, "batches", query) == found, query
    for one in (done, cancelled, running):
        send_at(store, Batch, one, TIMES[0])
    page = http.get("/v1/batches?limit=2").json()
    rest = ids(http, "batches", f"before={page['next_before']}")
    assert [one["id"] for one in page["batches"]] + rest == sorted([done, cancelled, running], reverse=True)


def test_an_export_holds_the_whole_filtered_list_and_no_formula(http, store, monkeypatch):
    monkeypatch.setattr(exports, "ROWS_AT_ONCE", 2)
    model = '=cmd|"x",é'
    store.submit_batch("abcde", model=model, name="+1")
    store.submit(model="other")
    store.grade_next(store.builder(), store.run_worker())
    listed = http.get("/v1/submissions", params={"model": model}).json()["submissions"]

    answer = http.get("/v1/submissions.csv", params={"model": model})
    assert answer.headers["content-disposition"] == 'attachment; filename="submissions.csv"'
    rows = list(csv.DictReader(answer.text.splitlines()))
    assert [row["id"] for row in rows] == [one["id"] for one in listed] and len(rows) == 5
    assert (rows[-1]["model"], rows[-1]["runtime_ms"], rows[0]["verdict"]) == (f"'{model}", "2.0", "")
    lines = http.get("/v1/submissions.jsonl?verdict=correct").text.splitlines()
    assert list(map(json.loads, lines)) == [http.get(f"/v1/submissions/{listed[-1]['id']}").json()]
    [batch] = csv.DictReader(http.get("/v1/batches.csv").text.splitlines())
    assert (batch["name"], batch["done"], batch["total"]) == ("'+1", "1", "5")
    assert http.get("/v1/submissions.csv?author=nobody").text.count("\n") == 1


def test_an_export_goes_on_after_its_last_row_was_pruned(http, store):
    first, second = store.submit(), store.submit()
    http.delete(f"/v1/submissions/{second}")
    [last] = store.do(list_submissions, Caller(), limit=1)
    prune(store.database, utc_now())
    assert [one.id for one in store.do(list_submissions, Caller(), before=last)] == [first]


@pytest.mark.parametrize("store_settings", ["sqlite"], indirect=True)
def test_no_route_ignores_a_parameter(http):
    for path, methods in http.app.openapi()["paths"].items():
        if path.startswith("/v1/") and "get" in methods:
            answer = http.get(f"{path}?sinse=2026-01-01")
            assert answer.status_code == 422 and "sinse: There is no such" in answer.text, path
    assert "since, until" in http.get("/v1/submissions?sinse=1").text
    assert "2 times" in http.get("/v1/submissions?verdict=correct&verdict=timeout").text
    assert http.get("/v1/submissions?all=false").status_code == 422
