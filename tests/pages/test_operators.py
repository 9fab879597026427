"""The lists, and the workers' page."""

import csv
import io
import re
from datetime import UTC, datetime

from sqlalchemy import update

from store.tables import Batch, Submission
from tests.pages.filling import correct, new_key, queue, queue_batch, sign_in, store
from tests.pages.marks import on_both_databases
from tests.pages.reading import link, listed, words


def backdate(database, table, one, day):
    with database.transaction() as session:
        moved = update(table).filter_by(id=one).values(created_at=datetime(2025, 3, day, 23, tzinfo=UTC))
        session.execute(moved)


def exported(client, page):
    text = client.get(link(page, "Export CSV")).raise_for_status().content.decode("utf-8-sig")
    return [row["id"] for row in csv.DictReader(io.StringIO(text))]


def test_dates_narrow_a_list_and_its_export(client, database):
    ids = [store(database, correct(1.0)) for _ in range(4)]
    for day, one in enumerate(ids, 1):
        backdate(database, Submission, one, day)
    page = client.get("/submissions?since=2025-03-02&until=2025-03-03&model=&problem=2")
    assert listed(page) == exported(client, page) == [ids[2], ids[1]]
    assert 'name="until" value="2025-03-03" type="date"' in page.text
    assert len(client.get(link(page, "Export JSONL")).text.splitlines()) == 2


def test_the_batches_are_listed_filtered_and_paged(client, database, monkeypatch):
    monkeypatch.setattr("app.pages.batches.PAGE_ROWS", 2)
    assert "No batch has been sent" in words(client.get("/batches"))
    ids = [queue_batch(database, [{"problem": 2}], name=f"step-{n}")[0] for n in range(3)]
    queue_batch(database, [{"problem": 2}], new_key(database, "ada")[0], name="step-9", private=True)
    backdate(database, Batch, ids[0], 1)
    client.post(f"/batches/{ids[1]}/cancel")

    def steps(page):
        return re.findall(r"step-(\d)<", page.text)

    first = client.get("/batches")
    assert (steps(first), steps(client.get(link(first, "Older")))) == (["2", "1"], ["0"])
    for query, place in {"until=2025-03-01": 0, "status=cancelled": 1, "name=step-2": 2}.items():
        page = client.get(f"/batches?{query}")
        assert (steps(page), exported(client, page)) == ([str(place)], [ids[place]])


@on_both_databases
def test_a_name_that_is_nearly_right_gets_a_hint_that_tells_no_secret(client, database):
    one = queue(database, model="Qwen/Qwen3-32B")
    queue(database, caller=new_key(database, "ada")[0], model="qwen3-secret", private=True)
    for path in ("/submissions?model=qwen3", "/submissions?model=Qwen/Qwen3-23B", "/model?name=qwen3"):
        page = client.get(path)
        assert "secret" not in page.text
        assert listed(client.get(link(page, "<bdi>Qwen/Qwen3-32B"))) == [one]


def test_the_workers_page_keeps_a_private_jobs_text_to_its_owner(client, database):
    owner = sign_in(client, database, "ada")
    queue(database, caller=owner, private=True, gpu="project hush")
    assert "HUSH" in client.get("/workers").text
    client.post("/key/forget")
    text = words(client.get("/workers"))
    assert "hush" not in text.lower() and "1 waiting job has no worker" in text
