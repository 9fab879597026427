"""Where the GPU's time went."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from app.cli import keys
from app.cli.keys import Breakdown, list_all
from store import usage as counting
from store.pruning import prune
from store.queue import jobs
from store.tables import utc_now
from store.usage import usage
from tests.service.store_driver import result_for

NOW = datetime(2026, 3, 2, 0, 30, tzinfo=UTC)


@pytest.fixture
def ada(http, store, monkeypatch):
    """Her key's id, after 2 + 3 s of a GPU yesterday and 7 + 11 + 13 s today. 17 s came without a key."""
    monkeypatch.setattr(jobs, "RETRY_SECONDS", 0)
    for module in (counting, keys):
        monkeypatch.setattr(module, "utc_now", lambda: NOW)
    key, builder = store.key("ada"), store.builder()
    gpu, cpu = store.run_worker(), store.run_worker("a CPU", "cpu", standby=True)

    def built(headers=key, **fields):
        one = http.post("/v1/submissions", json={"problem": 2, "code": "", **fields}, headers=headers)
        store.settle(store.lease(builder), b"built", seconds=100)
        return f"/v1/submissions/{one.json()['id']}"

    def run(verdict, seconds, worker=gpu):
        lease = store.lease(worker)
        store.settle(lease, result_for(lease, verdict), seconds=seconds)

    with monkeypatch.context() as patch:
        patch.setattr(counting, "utc_now", lambda: NOW - timedelta(hours=1))
        built(), run("internal_error", 2), run("correct", 3)
    built(), run("timeout", 7)
    built(device="cpu"), run("timeout", 100, cpu)
    path = built()
    run("internal_error", 11)
    running = store.lease(gpu)
    http.delete(path, headers=key)
    store.do(jobs.charge_lost, running, 13)
    built({}), run("correct", 17)
    return key["Authorization"].split("_")[1]


def test_every_second_is_counted_once_and_outlasts_pruning(ada, http, store):
    assert prune(store.database, utc_now()).submissions
    totals = {
        (row.key, row.verdict): (row.gradings, row.gpu_seconds) for row in store.do(usage, "key", "verdict")
    }
    assert totals == {
        ("", "correct"): (1, 17),
        (ada, "cancelled"): (0, 24),
        (ada, "correct"): (1, 5),
        (ada, "timeout"): (2, 7),
    }
    today = NOW.date()
    days = [(row.day, row.gpu_seconds) for row in store.do(usage, "day")]
    assert days == [(today - timedelta(days=1), 5), (today, 48)]
    assert store.do(usage, since=NOW + timedelta(hours=1)) == []
    metrics = http.get("/metrics").text
    assert f'kerneljudge_gpu_seconds_total{{key="{ada}",verdict="cancelled"}} 24.0' in metrics
    assert f'kerneljudge_gradings_total{{key="{ada}",verdict="timeout"}} 2.0' in metrics
    assert 'kerneljudge_verdicts_total{verdict="correct"} 2.0' in metrics and '"ada"' not in metrics


@pytest.mark.parametrize("store_settings", ["sqlite"], indirect=True)
def test_keys_list_shows_it(ada, store_settings, monkeypatch, capsys):
    monkeypatch.setenv("KERNELJUDGE_HOME", str(store_settings.home))

    def printed(**options):
        list_all(**options)
        return re.sub(" +", " ", capsys.readouterr().out)

    assert re.search(rf"{ada} ada .* 3 36.0 \n \(no key\) 1 17.0", printed())
    assert re.search(rf"{ada} ada .* 2 31.0", printed(days=1))
    assert f"{ada} ada 2026-03-02 timeout 2 7.0" in printed(by=list(Breakdown))
