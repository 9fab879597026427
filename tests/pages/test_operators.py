"""The lists, and the workers' page."""

import csv
import io
import re
from datetime import UTC, datetime, timedelta

from sqlalchemy import update

from app.pages.usage import UsageCharts
from store.tables import Batch, HourlyUsage, Submission, utc_now
from tests.pages.filling import correct, new_key, queue, queue_batch, sign_in, store
from tests.pages.marks import on_both_databases
from tests.pages.reading import link, listed, words
from tests.service.store_driver import StoreDriver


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


def test_a_worker_that_cannot_work_is_named_with_its_trouble(client, database):
    StoreDriver(database).run_worker(id="box-cuda0", trouble="Its disk is full.")
    text = words(client.get("/workers"))
    assert re.search("1 worker takes no jobs box-cuda0 .* Its disk is full. No worker is in service", text)


def bars(plot):
    """The place, foot and top of each, in its axes' units."""

    def value(axis, pixel, start, end):
        return round(axis.low + (axis.high - axis.low) * (float(pixel) - start) / (end - start), 1)

    found = []
    for points, _ in plot.lines:
        x, foot, _, top = re.split("[ ,]", points)
        heights = (value(plot.y, pixel, plot.bottom, plot.top) for pixel in (foot, top))
        found.append((value(plot.x, x, plot.left, plot.right), *heights))
    return found


@on_both_databases
def test_usage_is_drawn_at_its_hour_and_day_and_summed_by_key(client, database):
    now = utc_now().replace(minute=0, second=0, microsecond=0)
    rows = [(0, "k1", "correct", 4, 7200), (0, "", "timeout", 2, 3600), (48, "k1", "correct", 9, 14400)]
    with database.transaction() as session:
        for back, key, verdict, gradings, seconds in [*rows, (24 * 30, "old", "correct", 1, 1)]:
            spent = {"gradings": gradings, "gpu_seconds": seconds, "queue_seconds": 3 * gradings}
            session.add(HourlyUsage(hour=now - timedelta(hours=back), key_id=key, verdict=verdict, **spent))
    with database.session() as session:
        charts = UsageCharts.read(session, now)
    assert (bars(charts.throughput), bars(charts.waiting)) == ([(23, 0, 6)], [(23, 0, 3)])
    assert bars(charts.by_day) == [(27, 0, 4), (29, 0, 2), (29, 2, 3)]
    assert charts.by_day.y.title == "GPU time in hours"
    text = words(client.get("/workers"))
    assert "6 gradings in the last 24 hours, with 3.00 h on a GPU" in text
    assert "Mean wait k1 13 6.00 h 3.00 s without a key 2 60.0 min 3.00 s The problems" in text
