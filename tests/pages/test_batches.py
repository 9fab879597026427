"""A batch's scores, on its page and in the API."""

from tests.pages.filling import H100, correct, failed, grade, queue_batch
from tests.pages.reading import link, words
from tests.pages.test_references import add


def test_what_has_no_result_is_no_failure(client, database):
    items = [{"problem": problem} for problem in (1, 1, 2, 2, 3)]
    batch, members = queue_batch(database, items)
    assert "0 of 5 graded" in words(client.get(f"/batches/{batch}"))
    grade(database, members[1], correct(1.0, 1))
    scores = client.get(f"/v1/batches/{batch}").json()["scores"]
    assert (scores["first_sample"], scores["kernelbench"]["fast_p"]["0"]["total"]) == (0, 0)

    grade(database, members[2], correct(1.0))
    for fate in ("have no result yet", "were cancelled"):
        text = words(client.get(f"/batches/{batch}"))
        assert "Partial scores" in text and f"3 of 5 {fate}" in text
        assert "Problems with results 2/3 Scored samples 2/5" in text
        assert "pass@1 100.0% of 2 [" in text and "fast_0 1/1 (100.0%)" in text
        assert client.get(f"/v1/batches/{batch}").json()["scores"]["ungraded"] == 3
        client.post(f"/batches/{batch}/cancel")


def test_hardware_and_size_are_named_and_not_pooled_in_silence(client, database):
    sizes = ("full", "small", "small")
    batch, members = queue_batch(database, [{"problem": 2, "size": size} for size in sizes])
    grade(database, members[0], failed(hardware=H100))
    grade(database, members[1], correct(1.0, size="small"))
    text = words(client.get(f"/batches/{batch}"))
    assert f"1 ran on {H100}, at size small, in fp32" in text and "pool" not in text
    assert "This batch This batch, size full This batch, size small Correct rate 1/2 (50.0%) [" in text
    assert "] 0/1 (0.0%) 1/1 (100.0%) pass@1" in text
    scores = client.get(f"/v1/batches/{batch}").json()["scores"]
    rates = [each["kernelbench"]["correct"]["value"] for each in (scores, *scores["parts"].values())]
    assert (list(scores["parts"]), rates) == (["size full", "size small"], [0.5, 0, 1])

    grade(database, members[2], correct(1.0, size="small", hardware="NVIDIA L4"))
    text = words(client.get(f"/batches/{batch}"))
    assert "pool results from 2 kinds of hardware" in text and "artial" not in text
    conditions = client.get(f"/v1/batches/{batch}").json()["scores"]["conditions"]
    assert {(each["hardware"], each["size"]) for each in conditions} == {
        (H100, "full"),
        (H100, "small"),
        ("NVIDIA L4", "small"),
    }


def test_problems_have_titles_and_links_and_what_is_cancelled_is_counted_at_once(client, database):
    add(database), add(database, key="level2/1")
    items = [
        {"problem": "level2/76"},
        {"problem": 3, "size": "v0"},
        {"problem": "level2/1", "reference": "x"},
    ]
    batch, members = queue_batch(database, [*items, {"problem": 1}, {"problem": 2}])
    for one in members[:3]:
        grade(database, one, failed(hardware=H100))
    client.delete(f"/v1/submissions/{members[3]}")
    page = client.get(f"/batches/{batch}")
    assert "1 of 5 has no result yet. 1 of 5 was cancelled." in words(page)
    assert "level2/76 Gemm <i>Add" in words(page) and "/problems/level2/1" not in page.text
    assert link(page, "Batched matrix product").startswith("/problems/3?size=v0")
