"""A batch's scores, on its page and in the API."""

from tests.pages.filling import H100, correct, failed, grade, queue_batch
from tests.pages.reading import words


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
