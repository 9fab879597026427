"""Boards and pages for added problems, references that came with a request, and half dtypes."""

import re
from hashlib import sha256

import pytest

from kerneljudge.result import Mismatch
from store.problems import add_problem
from tests.pages.filling import H100, correct, failed, grade, queue, store
from tests.pages.marks import on_both_databases
from tests.pages.reading import link, words
from tests.pages.test_leaderboard import board, places

FIRST, EDITED = "class Model: '<i>first'\n", "class Model: 'edited'\n"
OF_A_REFERENCE = {"tflops": None, "gbps": 100.0}


def add(database, source=FIRST, key="level2/76"):
    with database.transaction() as session:
        add_problem(session, key, source, title="Gemm <i>Add", file_name="76_Gemm.py")


def solve(database, ms, problem="level2/76", **request):
    one = queue(database, problem, **request)
    precision = None if "dtype" in request else "fp32"
    asked = {name: request[name] for name in ("dtype", "mode") if name in request}
    grade(database, one, correct(ms, precision=precision, **asked, **OF_A_REFERENCE))
    return one


@on_both_databases
def test_each_reference_of_an_added_problem_has_its_own_board(client, database):
    add(database)
    add(database, key="level2/1")
    solve(database, 1.0, model="early")
    solve(database, 1.0, "level2/1", model="early")
    solve(database, 0.1, model="own", reference=FIRST)
    solve(database, 0.1, model="another class", entry_point="Helper")
    solve(database, 0.1, 1, model="own", reference=FIRST)
    assert places(client, problem="level2/76") == [(1, "early")]
    assert places(client, problem=1) == []
    assert "early 2 /2" in words(client.get("/?suite=level2"))
    assert "early 2 /" not in words(client.get("/"))

    add(database, EDITED)
    solve(database, 5.0, model="late")
    earlier = {"reference_sha256": sha256(FIRST.encode()).hexdigest()}
    assert places(client, problem="level2/76") == [(1, "late")]
    assert places(client, problem="level2/76", **earlier) == [(1, "early")]
    assert "has been replaced" in words(client.get("/problems/level2/76", params=earlier))
    assert "early 1 /2" in words(client.get("/?suite=level2"))


def test_half_dtypes_have_leagues_that_are_shown_only_when_asked(client, database):
    for dtype in ("fp16", "bf16"):
        one = queue(database, dtype=dtype, model=dtype)
        grade(database, one, correct(1.0, precision=None, dtype=dtype))
    assert (board(client)["league"], len(board(client)["leagues"])) == (None, 2)
    assert "dtype=bf16" in client.get("/").text and "No ranked" not in client.get("/").text
    store(database, correct(2.0, precision="bf16"), model="class")
    assert places(client, precision="bf16") == [(1, "class")]
    assert [places(client, dtype=dtype) for dtype in ("fp16", "bf16")] == [[(1, "fp16")], [(1, "bf16")]]
    assert "baseline in fp16" in words(client.get("/problems/2?dtype=fp16"))
    assert "TFLOP/s in bf16" in words(client.get(f"/submissions/{one}"))


def test_eval_mode_is_a_league_of_added_problems_alone(client, database):
    add(database)
    solve(database, 2.0, model="trains")
    solve(database, 1.0, model="infers", mode="eval")
    assert places(client, problem="level2/76") == places(client, problem="level2/76", size="small")
    assert places(client, problem="level2/76") == [(1, "trains")]
    assert places(client, problem="level2/76", mode="eval") == [(1, "infers")]
    for path in ("/?suite=level2", "/problems/level2/76"):
        text = words(client.get(link(client.get(path), "eval")))
        assert (
            "class fp32, eval mode" in text and "infers anonymous" in text and "trains anonymous" not in text
        )
    page = client.get("/problems/level2/76?mode=eval")
    assert "Both are in eval mode" in page.text and "Nothing is cast" in page.text
    assert link(page, "Submit to this problem").endswith("size=full&mode=eval")
    store(database, correct(1.0, mode="eval"), mode="eval", model="matmul")
    assert places(client) == places(client, mode="eval") == places(client, mode="train") == [(1, "matmul")]


def test_a_half_reference_that_keeps_its_types_has_its_board(client, database):
    add(database)
    one = queue(database, "level2/76", model="half")
    grade(database, one, correct(1.0, precision=None, dtype="fp16", own_dtypes=True, **OF_A_REFERENCE))
    assert places(client, problem="level2/76") == [(1, "half")]


def test_a_submission_with_its_own_reference_is_no_entry_to_compare_with(client, database):
    add(database)
    entry, own = solve(database, 2.0), solve(database, 1.0, reference=FIRST)
    assert own not in client.get(f"/compare?a={entry}").text
    text = words(client.get("/compare", params={"a": entry, "b": f" https://x.org/submissions/{own}#L3"}))
    assert "not on the same board" in text and "The second came with its own reference" in text


def test_every_page_shows_a_references_results(client, database):
    add(database)
    scalar = Mismatch(trial="uniform", output=1, index=[], expected=1, got=2, wrong_share=1, heatmap=[[1]])
    right = solve(database, 1.0, dtype="fp16")
    wrong, broken, weak, waiting = (queue(database, None, reference=FIRST) for _ in range(4))
    grade(database, wrong, failed(mismatch=scalar))
    grade(database, broken, failed("internal_error", fault="reference"))
    grade(database, weak, correct(1.0, weak=True, ranked=False, **OF_A_REFERENCE))
    for path, shown in {
        "/?suite=level2&dtype=fp16": "Gemm <i>Add",
        "/problems/level2/76?dtype=fp16": "<i>first",
        "/submissions": "level2/76 fp16",
        f"/submissions/{right}": "against torch in fp16",
        f"/submissions/{wrong}": "Output number 1",
        f"/submissions/{broken}": "The reference does not work",
        f"/submissions/{weak}": "a wrong answer could pass",
        f"/submissions/{waiting}": "Its own reference",
        f"/compare?a={weak}": right,
        f"/compare?a={right}&b={weak}": "not on the same board",
    }.items():
        page = client.get(path)
        assert shown in words(page) and "<i>Add" not in page.text and "None" not in words(page), path


def test_the_form_takes_an_added_problem_a_reference_and_a_dtype(client, database):
    add(database)
    assert '<option value="level2/76" selected>' in client.get("/submit?problem=level2/76").text
    fields = {"code": "pass", "problem": "level2/76", "dtype": "bf16"}
    for reference, key in [("\r\n", "level2/76"), (EDITED, None)]:
        path = client.post("/submit", data=fields | {"reference": reference, "problem": key or ""}).url.path
        view = client.get(f"/v1{path}").json()
        assert (view["problem_key"], view["dtype"]) == (key, "bf16")
        assert client.get(f"/v1{path}/reference").text == (FIRST if key else EDITED)
    del fields["problem"]
    path = client.post(
        "/submit", data=fields, files={"reference_file": ("r.py", EDITED.encode("utf-16"))}
    ).url.path
    assert client.get(f"/v1{path}/reference").text == EDITED
    refused = client.post("/submit", data=fields | {"reference": EDITED, "timeout": "x"})
    assert refused.status_code == 422 and "edited" in refused.text


def test_a_weak_problem_says_in_which_class(client, database):
    add(database)
    solve(database, 1.0)
    assert "weak" not in words(client.get("/problems/level2/76"))
    weak = correct(1.0, precision="tf32", weak=True, ranked=False, **OF_A_REFERENCE)
    grade(database, queue(database, "level2/76"), weak)
    assert f"nothing is ranked, on {H100}, class tf32." in words(client.get("/problems/level2/76"))
    assert "Add weak Only unranked entries" in words(client.get("/?suite=level2&precision=tf32"))


@pytest.mark.parametrize(
    ("search", "keys"),
    [
        ("  ADD gemm ", ["level2/7", "level2/76", "level3/7"]),
        ("level2/7", ["level2/7"]),
        ("76_Gemm.py", ["level2/7", "level2/76", "level3/7"]),
        ("Level 3 gemm", ["level3/7"]),
        ("matmul", [str(number) for number in range(1, 19)]),
        ("7", ["7", "level2/7", "level3/7"]),
        ("gemm triangular", []),
        ("gemm (.*[\0", ["level2/7", "level2/76", "level3/7"]),
    ],
)
def test_the_search(client, database, search, keys):
    for key in ("level3/7", "level2/76", "level2/7"):
        add(database, key=key)
    answer = client.get("/problems", params={"q": search})
    assert re.findall(r'href="/problems/([^"]+)"', answer.text) == keys


def test_the_search_pages_and_keeps_suites_apart(client, database, monkeypatch):
    monkeypatch.setattr("app.pages.problems.FOUND_SHOWN", 18)
    add(database)
    solve(database, 1.0, model="fused")
    first = client.get("/problems")
    assert "fused" not in first.text and "fused" in client.get(link(first, "Next")).text
