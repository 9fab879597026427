"""What the pages say, without a browser."""

import html
import re

import pytest

from kerneljudge.result import Diagnostic, Verdict
from kerneljudge.store.keys import create_key, find_caller, revoke_key
from problems import MATMULS
from tests.pages.filling import correct, failed, grade, queue, store
from tests.pages.marks import on_both_databases


def words(answer):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", answer.text)).split())


def link(answer, text):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{text}<', answer.text)[1])


def listed(answer):
    return re.findall(r'class="mono" href="/submissions/(\w+)"', answer.text)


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
    text = words(client.get("/")).replace("\N{MULTIPLICATION SIGN}", "x")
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


@pytest.mark.parametrize("hardware", ["NVIDIA H100 80GB HBM3", "Some CPU"])
def test_every_problem_has_its_pages(client, database, hardware):
    for problem in MATMULS:
        submission = store(database, correct(3.0, problem.number, hardware=hardware))
        assert problem.reference in words(client.get(f"/problems/{problem.number}"))
        text = words(client.get(f"/submissions/{submission}"))
        assert ("No peak rates are known" in text) == (hardware == "Some CPU")


@pytest.mark.parametrize(
    ("problem", "ms", "sentence"),
    [(2, 4.103, "arithmetic, and the kernel reaches 50%"), (5, 3.205, "memory, and the kernel reaches 80%")],
)
def test_the_place_on_the_roofline(client, database, problem, ms, sentence):
    assert sentence in words(client.get(f"/submissions/{store(database, correct(ms, problem))}"))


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
    first = client.get("/submissions", params={"model": "a&b", "problem": "", "verdict": ""})
    last = client.get(link(first, "Older"))
    assert listed(first) + listed(last) == wanted
    assert "Older" not in last.text
    assert listed(client.get("/submissions?verdict=wrong_answer&problem=3")) == [other]
    for query in ("author=%00", "before=%00", "before=unknown"):
        assert "No submission matches" in words(client.get(f"/submissions?{query}"))


def test_a_batch_shows_progress_and_scores(client, database):
    items = [{"problem": 2, "code": code} for code in "ab"]
    batch = client.post("/v1/batches", json={"items": items}).json()["id"]
    assert "0 of 2 graded" in words(client.get(f"/batches/{batch}"))
    grade(database, listed(client.get(f"/submissions?batch_id={batch}"))[0], correct(1.0))
    text = words(client.get(f"/batches/{batch}"))
    assert "1 of 2 graded" in text and "pass@1" in text


def test_private_work_reaches_only_its_owner(client, database):
    with database.transaction() as session:
        key, secret = create_key(session, "owner")
        _, strangers = create_key(session, "stranger")
        session.flush()
        owner = find_caller(session, secret)
    public = store(database, correct(9.0))
    private = store(database, correct(1.0), caller=owner, private=True, model="hush")
    body = {"items": [{"problem": 2, "code": "x"}], "private": True, "model": "hush"}
    batch = client.post("/v1/batches", json=body, headers={"Authorization": f"Bearer {secret}"}).json()["id"]
    owned = [f"/submissions/{private}", f"/batches/{batch}", "/submissions", f"/submissions?batch_id={batch}"]
    owned += [f"/compare?a={public}", f"/compare?a={public}&b={private}", f"/compare?a={private}&b={public}"]

    def showing_it():
        boards = ["/", "/problems/2?unranked=true", "/v1/leaderboard?problem=2&unranked=true"]
        return [path for path in owned + boards if "hush" in client.get(path).text]

    assert showing_it() == []
    client.post("/key", data={"key": strangers})
    assert showing_it() == []
    client.post("/key", data={"key": secret})
    assert showing_it() == owned
    client.post("/key/forget")
    assert showing_it() == []
    client.post("/key", data={"key": secret})
    with database.transaction() as session:
        revoke_key(session, key.id)
    assert showing_it() == []


@pytest.mark.parametrize(
    ("path", "status", "sentence"),
    [
        ("/nowhere", 404, "Not Found"),
        ("/problems/99", 404, "There is no problem 99"),
        ("/submissions/%00", 404, "no such submission"),
        ("/batches/none", 404, "no such batch"),
        ("/?size=huge", 422, "size: Input should be"),
        ("/submissions?problem=a b", 422, "problem: A problem is a number"),
    ],
)
def test_errors_are_pages(client, path, status, sentence):
    answer = client.get(path)
    assert answer.status_code == status and sentence in words(answer)
    assert answer.headers["content-type"].startswith("text/html")
    assert answer.headers["content-security-policy"].startswith("default-src 'none'")
