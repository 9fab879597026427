"""What the pages say, without a browser."""

import re
from typing import get_args

import pytest

from kerneljudge.result import FURTHER_TRIALS, Diagnostic, Mismatch, Trial, Verdict
from problems import MATMULS
from tests.pages.filling import H100, correct, failed, grade, queue, store
from tests.pages.marks import on_both_databases
from tests.pages.reading import link, listed, words
from tests.service.store_driver import StoreDriver


def test_an_empty_board_says_how_to_submit(client):
    text = words(client.get("/"))
    assert "kerneljudge grade answer.txt --problem 2 --server http://localhost" in text
    assert all(problem.title in text for problem in MATMULS)


@on_both_databases
def test_home_ranks_by_problems_solved_and_then_by_speedup(client, database):
    store(database, correct(0.5, 1), model="quick", author="one")
    store(database, correct(1.0, 1), model="broad", author="one")
    store(database, correct(16.0, 2), model="broad", author="two")
    store(database, correct(0.1, 3, ranked=False), model="library", author="two")
    text = words(client.get("/"))
    assert "1 broad 2 /18 5.6% 5.6% 0.500x 2 quick 1 /18 5.6% 5.6% 4.00x Authors" in text
    assert "1 one 1 /18 5.6% 5.6% 4.00x 2 two 1 /18 0% 0% 0.125x" in text
    assert "4096x4096 quick one 0.5000 ms 4.00x" in text
    assert "library" not in text


def test_torch_has_its_place_on_the_board(client, database):
    store(database, correct(1.0), model="faster")
    store(database, correct(3.0), model="slower")
    assert re.search("faster .* torch baseline in fp32 2.000 ms .* slower", words(client.get("/problems/2")))


def test_the_picker_leads_to_leagues_that_exist(client, database):
    store(database, correct(1.0), model="on-h100")
    store(database, correct(1.0, hardware="NVIDIA L4", precision="tf32"), model="on-l4")
    for path in ("/", "/problems/2"):
        text = words(client.get(link(client.get(path), "tf32")))
        assert "on-l4" in text and "on-h100" not in text


def test_every_problem_has_its_pages(client, database):
    for problem in MATMULS:
        hardware = "Some CPU" if problem.number == 1 else H100
        submission = store(database, correct(3.0, problem.number, hardware=hardware))
        assert problem.reference in words(client.get(f"/problems/{problem.number}"))
        text = words(client.get(f"/submissions/{submission}"))
        assert ("No peak rates are known" in text) == (hardware == "Some CPU")


@pytest.mark.parametrize(
    ("problem", "ms", "precision", "sentence"),
    [
        (2, 4.103, "fp32", "arithmetic, and the kernel reaches 50%"),
        (5, 3.205, "fp32", "memory, and the kernel reaches 80%"),
        # 660 TFLOP/s, which only fp16 allows.
        (2, 0.2082, "tf32", "reaches 67% of the card's nominal peak. That is the peak in fp16"),
    ],
)
def test_the_place_on_the_roofline(client, database, problem, ms, precision, sentence):
    submission = store(database, correct(ms, problem, precision=precision))
    assert sentence in words(client.get(f"/submissions/{submission}"))


def test_every_verdict_has_a_page(client, database):
    for verdict in set(Verdict) - {Verdict.CORRECT}:
        submission = store(database, failed(verdict, script=None, message=f"Why {verdict}."), code="my text")
        text = words(client.get(f"/submissions/{submission}"))
        assert f"Why {verdict}." in text and "my text" in text


def test_errors_stand_at_their_lines(client, database):
    faults = [Diagnostic(line=line, message=f"fault-{line}") for line in (2, None, 99)]
    submission = store(database, failed("compile_error", script="one\ntwo\nthree\n", diagnostics=faults))
    text = words(client.get(f"/submissions/{submission}"))
    assert "fault-None fault-99 1 one 2 two fault-2 3 three" in text


def test_a_diagnosis_stands_at_its_lines(client, database):
    place = {"kernel": "k", "thread": [0], "block": [0], "line": 1, "other_line": 3}
    diagnosis = {"tool": "compute-sanitizer", "findings": [{"kind": "race", "message": "A <race>.", **place}]}
    submission = store(database, failed(script="one\ntwo\nthree\n", diagnosis=diagnosis, printed="<b>mine"))
    page = client.get(f"/submissions/{submission}").text
    assert ["A &lt;race&gt;." in part for part in page.split('id="L')] == [True, True, False, True]
    assert "&lt;b&gt;mine" in page and "not the judge's" in page


def test_the_reward_and_the_failed_trial(client, database):
    paid = {"credited_speedup": 2.0, "replaced_share": 0.5, "speedup_vs_default": 3.0}
    text = words(client.get(f"/submissions/{store(database, correct(1.0, **paid))}"))
    assert "Reward 1.30" in text and "3.00x against torch's defaults" in text
    assert "Reward" not in client.get(f"/submissions/{store(database, failed(rules_version=2))}").text
    untimed = failed("correct", hardware=H100, unranked_for="untimed", unranked_reason="No time.")
    assert "unranked No time." in words(client.get(f"/submissions/{store(database, untimed)}"))
    for trial in get_args(Trial):
        mismatch = Mismatch(
            trial=trial, index=[0], expected=None, got=2, wrong_share=1, heatmap=[[1]], pattern="All zero."
        )
        one = store(database, failed(message="Wrong. All zero.", mismatch=mismatch))
        text = words(client.get(f"/submissions/{one}"))
        assert "Reward 0" in text and "Failed trial" in text and text.count("All zero.") == 1
        assert ("passed on inputs like KernelBench's" in text) == (trial in FURTHER_TRIALS)


def test_a_waiting_submission_shows_its_place(client, database):
    first, second = queue(database), queue(database)
    assert "Number 2 in the queue. No worker" in words(client.get(f"/submissions/{second}"))
    grade(database, first, failed())
    assert "Number 1 in the queue." in words(client.get(f"/submissions/{second}"))
    assert "Waiting to build 1" in words(client.get("/workers"))
    assert "refresh" not in client.get(f"/submissions/{first}").text


def test_two_submissions_side_by_side(client, database):
    a = store(database, correct(4.0, script="same\nold\n"))
    b = store(database, correct(2.0, script="same\nnew\n"))
    assert f"b={b}" in client.get(f"/compare?a={a}").text
    answer = client.get(f"/compare?a={a}&b={b}")
    assert re.findall(r"<(del|ins)>(.*?)</", answer.text) == [("del", "old"), ("ins", "new")]
    assert "The second runs at 2.00" in words(answer)
    assert "The scripts are the same." in words(client.get(f"/compare?a={a}&b={a}"))
    elsewhere = store(database, correct(1.0, precision="tf32"))
    assert "not on the same board" in words(client.get(f"/compare?a={a}&b={elsewhere}"))


@on_both_databases
def test_the_list_filters_and_pages(client, database):
    wanted = [queue(database, model="a&b") for _ in range(52)][::-1]
    other = store(database, failed(problem=3))
    first = client.get("/submissions", params={"model": " a&b ", "problem": "", "verdict": ""})
    last = client.get(link(first, "Older"))
    assert listed(first) + listed(last) == wanted
    assert "Older" not in last.text
    assert listed(client.get("/submissions?verdict=wrong_answer&problem=3")) == [other]
    for query in ("author=%00", "before=%00", "before=unknown"):
        assert "No submission matches" in words(client.get(f"/submissions?{query}"))


@pytest.mark.parametrize(
    ("path", "status", "sentence"),
    [
        ("/nowhere", 404, "Not Found"),
        ("/problems/99", 404, "There is no problem 99"),
        ("/submissions/%00", 404, "no such submission"),
        ("/model?name=%00", 404, "names this model"),
        ("/batches/none", 404, "no such batch"),
        ("/submissions?snce=2026-01-01", 422, "snce: "),
        ("/batches?since=soon", 422, "since: "),
        ("/?size=huge", 422, "size: Input should be"),
        ("/submissions?problem=a b", 422, "problem: A problem is a number"),
    ],
)
def test_errors_are_pages(client, path, status, sentence):
    answer = client.get(path)
    assert answer.status_code == status and sentence in words(answer)
    assert answer.headers["content-type"].startswith("text/html")
    assert answer.headers["content-security-policy"].startswith("default-src 'none'")


def test_the_list_and_the_comparison_mark_what_is_unranked(client, database):
    library = store(database, correct(1.0, ranked=False, unranked_reason="cuBLAS did it."), model="m")
    kernel, _ = store(database, correct(2.0)), store(database, failed())
    pair = f"/compare?a={kernel}&b={library}"
    for path in ("/submissions", "/model?name=m", f"/compare?a={kernel}", pair):
        assert words(client.get(path)).count("unranked cuBLAS did it.") == 1, path
    assert "The verdict is" not in client.get("/submissions").text
    assert "The second is unranked." in words(client.get(pair))
    grade(database, library, correct(1.0))
    assert "unranked" not in client.get("/submissions").text


def test_the_picker_offers_the_fastest_and_reaches_every_other(client, database, monkeypatch):
    monkeypatch.setattr("app.pages.compare.PAGE_ROWS", 2)
    fastest, slower, slowest = (store(database, correct(ms)) for ms in (1.0, 2.0, 3.0))
    wrong = [store(database, failed()) for _ in range(3)]
    first = client.get(f"/compare?a={wrong[0]}")
    assert listed(first) == [fastest, slowest, slower]
    assert listed(client.get(link(first, "Older"))) == [fastest]
    assert listed(client.get(link(first, "Show failures"))) == [fastest, wrong[2], wrong[1]]


def test_the_workers_page_names_each_worker_and_what_holds_up_the_queue(client, database):
    driver = StoreDriver(database)
    driver.builder(id="box-build-1")
    driver.run_worker(id="box-cuda0-2")
    queue(database, gpu="H100")
    assert "no worker" not in words(client.get("/workers"))
    queue(database, gpu="H10O"), queue(database, gpu="h10o")
    text = words(client.get("/workers"))
    assert "box-build-1 build CPUs 0 of 1" in text and f"box-cuda0-2 run on cuda {H100}" in text
    assert "2 waiting jobs have no worker No worker with a GPU named H10O" in text


def test_the_prompt_of_a_cpu_server_shows_no_cuda(client, database):
    StoreDriver(database).run_worker("Some CPU", "cpu")
    for path in ("/problems/2", "/v1/problems/2/prompt"):
        text = client.get(path).text
        assert "cpp_sources=" in text and "cuda_sources=" not in text and "__global__" not in text


def test_the_docs_hold_every_route_and_field(client):
    document, answer = client.get("/openapi.json").json(), client.get("/docs")
    text, schemas = words(answer), document["components"]["schemas"]
    for path, methods in document["paths"].items():
        assert all(f"{method.upper()} {path} " in text for method in methods)
    assert all(f" {name} " in text for schema in schemas.values() for name in schema.get("properties", ()))
    assert "With <code>wait</code>, the answer" in answer.text
    assert "timeout number above 0 up to 120 (default: 10.0 ) Seconds allowed" in text
    assert set(re.findall(r'href="#(\w+)"', answer.text)) <= set(re.findall(r' id="(\w+)"', answer.text))
