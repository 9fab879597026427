"""Keys, limits, private submissions and requests from other sites."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from starlette.datastructures import Headers

from app.api.factory import create_app
from app.api.request_checks import cross_site_fault
from store.access import Caller
from store.keys import revoke_key
from store.views import stuck_jobs

GOOD = {"problem": 2, "code": "pass"}


@pytest.fixture
def public(store_settings):
    with TestClient(create_app(store_settings, loopback=False), base_url="http://judge.test") as client:
        yield client


def test_beyond_loopback_submitting_takes_a_live_key_which_decides_the_author(public, store):
    key = store.key("ada")
    for path, body in [("/v1/submissions", GOOD), ("/v1/batches", {"items": [GOOD]})]:
        refused = public.post(path, json=body)
        assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
        assert public.post(path, json=body, headers={"Authorization": "Bearer kj_wrong"}).status_code == 401
        one = public.post(path, json=body | {"author": "someone else"}, headers=key).json()["id"]
        assert public.get(f"{path}/{one}").json()["author"] == "ada"
    assert (
        public.post("/v1/batches", content=b"{", headers={"Content-Type": "application/json"}).status_code
        == 401
    )

    store.do(revoke_key, key["Authorization"].split("_")[1])
    assert public.post("/v1/submissions", json=GOOD, headers=key).status_code == 401


def test_the_rate_limit_holds_under_parallel_posts_and_for_one_key_alone(http, store):
    key = store.key("ada", rate_per_minute=2) | {"Idempotency-Key": "first"}
    first = http.post("/v1/submissions", json=GOOD, headers=key).json()

    def send(number):
        return http.post("/v1/submissions", json=GOOD, headers=key | {"Idempotency-Key": str(number)})

    with ThreadPoolExecutor(5) as pool:
        answers = sorted(pool.map(send, range(5)), key=lambda answer: answer.status_code)
    assert [answer.status_code for answer in answers] == [202, 429, 429, 429, 429]
    assert 1 <= int(answers[-1].headers["retry-after"]) <= 30
    assert http.post("/v1/submissions", json=GOOD, headers=key).json() == first
    other = store.key("bob") | {"Idempotency-Key": "first"}
    assert http.post("/v1/submissions", json=GOOD, headers=other).json()["id"] != first["id"]


def test_queued_work_is_limited_until_some_is_done(http, store):
    key = store.key("ada", max_queued=2)

    def send(codes):
        return http.post(
            "/v1/batches", json={"items": [GOOD | {"code": code} for code in codes]}, headers=key
        )

    assert send("abc").status_code == 413
    assert send("abab").status_code == 202
    key["Idempotency-Key"] = "kept for the retry"
    refused = send("c")
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "5")
    store.grade_next(store.builder(), store.run_worker())
    assert send("c").status_code == 202


def test_nothing_private_reaches_a_stranger_on_any_route(http, store):
    owner, owners_next_key, stranger = store.key("ada"), store.key("ada"), store.key("bob")
    body = {"items": [GOOD | {"code": "hush code"}], "private": True, "model": "hush model", "name": "hush"}
    batch = http.post("/v1/batches", json=body, headers=owner).json()["id"]
    lease = store.grade_next(
        store.builder(), store.run_worker(), message="hush", script="hush", logs={"run": "hush"}
    )
    one = lease.submission_id

    templates = [path for path, methods in http.app.openapi()["paths"].items() if "get" in methods]
    paths = {re.sub(r"\{\w+\}", value, path) for path in templates for value in (one, batch, "2")}
    paths |= {"/v1/leaderboard?problem=2&unranked=true", f"/v1/submissions?batch_id={batch}"}

    def telling(headers):
        return {path for path in paths if "hush" in http.get(path, headers=headers).text}

    assert telling({}) == telling(stranger) == set()
    mine = telling(owners_next_key)
    assert mine >= {f"/v1/submissions/{one}{end}" for end in ("", "/code", "/results")} | {
        f"/v1/batches/{batch}"
    }
    assert telling({"Cookie": f"kerneljudge_key={owner['Authorization'].split()[1]}"}) == mine


def test_only_its_author_cancels_a_batch(http, store):
    owner = store.key("ada")
    batch = http.post("/v1/batches", json={"items": [GOOD]}, headers=owner).json()["id"]
    answers = [http.post(f"/v1/batches/{batch}/cancel", headers=key) for key in ({}, store.key("bob"), owner)]
    assert [answer.status_code for answer in answers] == [403, 403, 200]


def test_once_keys_are_required_a_visitor_cancels_nothing_that_came_before(store_settings, store):
    one, batch = store.submit(), store.submit_batch("ab")
    with TestClient(create_app(store_settings, loopback=False)) as http:
        for headers, status in [({}, 403), (store.key("ada"), 200)]:
            assert http.delete(f"/v1/submissions/{one}", headers=headers).status_code == status
            assert http.post(f"/v1/batches/{batch}/cancel", headers=headers).status_code == status


def test_the_gpu_that_private_work_waits_for_is_private(http, store):
    http.post("/v1/submissions", json=GOOD | {"private": True, "gpu": "hush"}, headers=store.key("ada"))
    store.submit(gpu="loud")
    for caller, told in [(Caller(), False), (Caller("b", "bob"), False), (Caller("a", "ada"), True)]:
        reasons = store.do(stuck_jobs, caller)
        assert ("HUSH" in str(reasons), "LOUD" in str(reasons), reasons.total()) == (told, True, 2)


def test_a_post_from_another_site_stores_nothing(http):
    assert http.post("/v1/submissions", json=GOOD, headers={"Origin": "http://other.test"}).status_code == 403
    assert http.get("/v1/submissions", headers={"Host": "other.test"}).status_code == 403
    assert http.get("/v1/submissions").json()["submissions"] == []


CROSS = {"sec-fetch-site": "cross-site"}


@pytest.mark.parametrize(
    ("method", "headers", "keyless_allows", "keyed_allows"),
    [
        ("POST", {}, True, True),
        ("POST", {"host": "[::1]:8000"}, True, True),
        ("POST", {"host": "127.0.0.1"}, True, True),
        ("POST", {"origin": "http://localhost:8000"}, True, True),
        ("POST", {"origin": "null", "sec-fetch-site": "same-origin"}, True, True),
        ("GET", CROSS | {"sec-fetch-dest": "document"}, True, True),
        ("GET", CROSS | {"sec-fetch-dest": "iframe"}, False, True),
        ("GET", {"origin": "http://other.test"}, False, True),
        ("GET", {"host": "localhost.other.test"}, False, True),
        ("POST", {"host": "other.test:8000", "sec-fetch-site": "same-origin"}, False, True),
        ("POST", CROSS | {"sec-fetch-dest": "document"}, False, False),
        ("POST", {"sec-fetch-site": "same-site"}, False, False),
        ("POST", {"origin": "http://localhost:3000"}, False, False),
        ("POST", {"origin": "null"}, False, False),
    ],
)
def test_which_requests_count_as_another_sites(method, headers, keyless_allows, keyed_allows):
    headers = Headers({"host": "localhost:8000"} | headers)
    allowed = [cross_site_fault(method, headers, keyless=keyless) is None for keyless in (True, False)]
    assert allowed == [keyless_allows, keyed_allows]
