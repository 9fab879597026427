"""DELETE /v1/submissions/{id}"""

from concurrent.futures import ThreadPoolExecutor

from tests.service.store_driver import result_for
from tests.service.test_api import GOOD, post, post_batch


def members(http, path):
    return [f"/v1/submissions/{one['id']}" for one in http.get(path).json()["submissions"]]


def test_only_its_author_cancels_it_and_a_result_stays(http, store):
    builder, ada = store.builder(), store.key("ada")
    done = store.submit()
    store.grade_next(builder, store.run_worker())
    assert http.delete(f"/v1/submissions/{done}").json()["result"]["verdict"] == "correct"

    path = "/v1/submissions/" + post(http, "/v1/submissions", GOOD, **ada).json()["id"]
    in_flight = store.lease(builder)
    assert http.delete(path, headers=store.key("bob")).status_code == 403
    assert [http.delete(path, headers=ada).json()["status"] for _ in "12"] == ["cancelled"] * 2
    assert not store.settle(in_flight, b"built")
    assert store.lease(builder) is None


def test_twins_and_the_rest_of_the_batch_go_on(http, store):
    builder, run_worker = store.builder(), store.run_worker()
    path = post_batch(http, ["same", "same", "same", "same", "other"])
    first, second, *_ = members(http, path)
    store.settle(store.lease(builder), b"built")
    http.delete(second)
    http.delete(first)
    assert store.grade_next(builder, run_worker).request.code == "same"
    assert http.get(path).json()["status"] == "running"
    store.grade_next(builder, run_worker)
    view = http.get(f"{path}?wait=60").json()
    assert (view["status"], view["done"]) == ("cancelled", 3)
    assert [bool(one["result"]) for one in view["submissions"]] == [False, False, True, True, True]


def test_cancels_that_race_with_each_other_and_a_result_leave_the_counts_right(http, store):
    builder, _ = store.builder(), store.run_worker()
    for _ in range(4):
        path = post_batch(http, ["same"] * 6)
        lease = store.lease(builder)
        with ThreadPoolExecutor(7) as pool:
            answers = pool.map(http.delete, members(http, path))
            pool.submit(store.settle, lease, result_for(lease, "compile_error")).result()
            statuses = [answer.json()["status"] for answer in answers]
        view = http.get(path).json()
        assert [one["status"] for one in view["submissions"]] == statuses
        assert view["done"] == statuses.count("done") and view["status"] != "running"
        assert store.lease(builder) is None
