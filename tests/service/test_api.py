"""Submissions, batches and the service's own routes, on SQLite and on PostgreSQL."""

import json
from concurrent.futures import ThreadPoolExecutor

from prometheus_client.parser import text_string_to_metric_families

from tests.service.harness import eventually
from tests.service.store_driver import H100, result_for

JSON = {"Content-Type": "application/json"}
GOOD = {"problem": 2, "code": "pass"}


def post(http, path, body, **headers):
    return http.post(path, content=json.dumps(body), headers=JSON | headers)


def post_batch(http, codes):
    items = [{"problem": 2, "code": code} for code in codes]
    return "/v1/batches/" + post(http, "/v1/batches", {"items": items}).raise_for_status().json()["id"]


def test_bad_requests_are_told_why_and_store_nothing(http):
    item = GOOD | {"sample_id": 1}
    for path, body, status, cause in [
        ("submissions", GOOD | {"problem": 19}, 422, "There is no problem 19"),
        ("submissions", GOOD | {"problem": 10**30}, 422, "There is no problem"),
        ("submissions", {"problem": 2}, 422, "code: Field required."),
        ("submissions", GOOD | {"sise": "small"}, 422, "sise: Extra inputs"),
        ("submissions", GOOD | {"\ud800": 1}, 422, ""),
        ("submissions", GOOD | {"timeout": float("nan")}, 422, "timeout:"),
        ("submissions", GOOD | {"author": "a\0"}, 422, "author: must be one line"),
        ("submissions", GOOD | {"model": "\ud800"}, 422, "model: must be one line"),
        ("submissions", GOOD | {"gpu": "?"}, 422, "gpu must name a model"),
        ("submissions", GOOD | {"gpu": "H100", "device": "cpu"}, 422, "both a GPU and the CPU"),
        ("submissions", GOOD | {"private": True}, 401, "needs a key"),
        ("submissions", GOOD | {"code": "x" * (1 << 20) + "x"}, 413, "1 MiB"),
        ("submissions", [GOOD], 422, "must be a JSON object"),
        ("batches", {"items": []}, 422, "items: List should have at least 1"),
        ("batches", {"items": [GOOD] * 10_001}, 422, "at most 10000"),
        ("batches", {"items": [GOOD, GOOD | {"problem": 0}]}, 422, "items[1]: There is no problem 0"),
        ("batches", {"items": [GOOD | {"code": "é" * (1 << 20)}]}, 413, "items[0]: The code is over"),
        ("batches", {"items": [item, item]}, 422, "Sample 1 of problem 2 appears 2 times"),
    ]:
        answer = post(http, f"/v1/{path}", body)
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text
    for content, status in [(b"", 422), (b"{", 422), (b"\xff\x00\x80", 400), (b"[" * 100_000, 400)]:
        assert http.post("/v1/submissions", content=content, headers=JSON).status_code == status
    assert http.get("/v1/submissions").json()["submissions"] == []


def test_a_body_of_unstated_length_is_limited_too(http):
    assert http.post("/v1/submissions", content=iter([b" " * 65536] * 129), headers=JSON).status_code == 413


def test_code_comes_back_as_plain_text(http):
    one = post(http, "/v1/submissions", GOOD | {"code": "<b>\0\r\n\ud800"}).json()["id"]
    answer = http.get(f"/v1/submissions/{one}/code")
    assert answer.text == "<b>\0\r\n\ufffd"
    assert answer.headers["content-type"].startswith("text/plain")
    assert answer.headers["x-content-type-options"] == "nosniff"


def test_repeats_of_an_idempotency_key_create_one_submission(http):
    def send(body):
        return post(http, "/v1/submissions", body, **{"Idempotency-Key": "once"})

    with ThreadPoolExecutor(6) as pool:
        assert len({answer.json()["id"] for answer in pool.map(send, [GOOD] * 6)}) == 1
    assert send(GOOD | {"code": "other"}).status_code == 409
    assert len(http.get("/v1/submissions").json()["submissions"]) == 1


def test_a_long_poll_ends_with_the_result(http, store):
    one = store.submit()
    assert http.get(f"/v1/submissions/{one}?wait=0.05").json()["status"] == "queued"
    with ThreadPoolExecutor(1) as pool:
        poll = pool.submit(http.get, f"/v1/submissions/{one}?wait=60")
        eventually(lambda: http.app.state.service.watcher._waiters)
        store.grade_next(store.builder(), store.run_worker())
        assert poll.result(timeout=40).json()["result"]["verdict"] == "correct"


def test_the_list_filters_and_pages(http, store):
    ids = [store.submit(model="odd" if number % 2 else "even") for number in range(5)]
    first = http.get("/v1/submissions?model=even&limit=2").json()
    rest = http.get(f"/v1/submissions?model=even&limit=2&before={first['next_before']}").json()
    assert [one["id"] for one in first["submissions"] + rest["submissions"]] == ids[::-2]
    assert rest["next_before"] is None
    for odd in ("%00", "nope", "0" * 16):
        assert {http.get(f"/v1/{kind}/{odd}").status_code for kind in ("submissions", "batches")} == {404}


def test_identical_scripts_in_a_batch_are_graded_once_and_scored_each(http, store):
    builder, run_worker = store.builder(), store.run_worker()
    path = post_batch(http, ["good", "bad", "good"])
    store.grade_next(builder, run_worker)
    assert (http.get(path).json()["status"], http.get(path).json()["done"]) == ("running", 2)
    store.grade_next(builder, run_worker, "wrong_answer")
    assert store.lease(builder) is None

    view = http.get(f"{path}?wait=60").json()
    assert (view["status"], view["verdicts"]) == ("done", {"correct": 2, "wrong_answer": 1})
    assert [(one["sample_id"], one["result"]["verdict"]) for one in view["submissions"]] == [
        (0, "correct"),
        (1, "wrong_answer"),
        (2, "correct"),
    ]
    assert (
        view["scores"]["kernelbench"]["correct"].items() >= {"count": 2, "total": 3, "value": 2 / 3}.items()
    )
    assert [one["index"] for one in http.get(f"{path}?offset=1&limit=1").json()["submissions"]] == [1]


def test_the_same_code_with_other_options_is_graded_apart(http, store):
    items = [GOOD, GOOD | {"precision": "bf16", "sample_id": 0}, GOOD | {"problem": 1}]
    batch_id = post(http, "/v1/batches", {"items": items}).json()["id"]
    view = http.get(f"/v1/batches/{batch_id}").json()
    assert [one["sample_id"] for one in view["submissions"]] == [1, 0, 0]
    assert view["waiting_for"] == "No worker for the default device is alive."
    assert http.get("/v1/workers").json()["waiting_to_build"] == 3


def test_a_batch_streams_in_the_order_of_finishing(http, store):
    builder, run_worker = store.builder(), store.run_worker()
    path = post_batch(http, ["slow", "quick"])
    slow = store.lease(builder)
    assert http.get(f"{path}?after=0&wait=0.05").json()["submissions"] == []
    store.grade_next(builder, run_worker)
    assert [one["index"] for one in http.get(f"{path}?after=0&wait=60").json()["submissions"]] == [1]
    store.settle(slow, result_for(slow, "compile_error"))
    assert [one["index"] for one in http.get(f"{path}?after=1&wait=60").json()["submissions"]] == [0]


def test_cancelling_keeps_results_and_drops_the_rest(http, store):
    builder, run_worker = store.builder(), store.run_worker()
    path = post_batch(http, ["done", "in flight", "waiting", "waiting"])
    store.grade_next(builder, run_worker)
    in_flight = store.lease(builder)
    assert http.post(f"{path}/cancel").json()["status"] == "cancelled"
    assert not store.settle(in_flight, b"built")
    assert store.lease(builder) is None
    statuses = [one["status"] for one in http.get(f"{path}?wait=60").json()["submissions"]]
    assert statuses == ["done", "cancelled", "cancelled", "cancelled"]


def test_the_prompt_names_the_live_hardware_and_its_builder(http, store):
    store.builder(toolchain={"nvcc": "13.0.88"})
    store.run_worker("Some CPU", device="cpu")
    assert "Some CPU" in http.get("/v1/problems/2/prompt").text
    store.run_worker()
    prompt = http.get("/v1/problems/2/prompt").text
    assert H100 in prompt and "13.0.88" in prompt
    assert H100 not in http.get("/v1/problems/2/prompt?gpu=L4").text
    assert http.get("/v1/problems/2").json()["sizes"]["full"]["output"] == [2048, 4096]
    assert len(http.get("/v1/problems").json()) == 18
    assert http.get("/v1/problems/19/prompt").status_code == 404


def test_metrics_count_the_queue_the_verdicts_and_the_stages(http, store):
    builder, run_worker = store.builder(), store.run_worker()
    store.submit_batch("abcd")
    store.grade_next(builder, run_worker, "timeout")
    store.lease(builder)
    families = text_string_to_metric_families(http.get("/metrics").text)
    values = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert values["kerneljudge_queue_length", "build"] == 2
    assert values["kerneljudge_jobs_in_progress", "build"] == 1
    assert values["kerneljudge_verdicts_total", "timeout"] == 1
    assert values["kerneljudge_stage_seconds_count", "queue"] == 1
    assert values["kerneljudge_workers", H100, "run"] == 1
    assert http.get("/readyz").json() == {
        "broker": True,
        "build_workers": 1,
        "run_workers": 1,
        "out_of_service": 0,
        "stuck_jobs": 0,
    }
