"""The form that submits code."""

import html
import re

import pytest

from kerneljudge.request import MAX_CODE_BYTES
from store.keys import create_key
from tests.pages.filling import sign_in
from tests.service.store_driver import StoreDriver

CODE = "\n</textarea> é\nclass ModelNew: ...\n"


def post(client, file=("", b""), **fields):
    return client.post("/submit", data={"problem": "2", "code": CODE} | fields, files={"file": file})


def kept_text(answer):
    return html.unescape(re.search(r"<textarea[^>]*>\n(.*?)</textarea>", answer.text, re.DOTALL)[1])


def stored(client, answer):
    path = f"/v1{answer.url.path}"
    return client.get(path).json(), client.get(f"{path}/code").text


def test_pasted_text_and_options_arrive(client):
    options = {"size": "v0", "precision": "bf16", "model": "m", "author": "a", "gpu": "H100"}
    options["device"] = "cuda"
    view, code = stored(client, post(client, code=CODE.replace("\n", "\r\n"), timeout="", **options))
    assert code == CODE
    assert options.items() <= view.items()


def test_one_bad_file_does_not_cost_the_other(client):
    files = {"file": ("a.py", b""), "reference_file": ("r.py", b"my reference")}
    answer = client.post("/submit", data={"problem": ""}, files=files)
    assert "a.py: The file is empty." in answer.text and "my reference</textarea>" in answer.text


def test_the_size_is_full_only_where_a_gpu_is_alive(client, database):
    assert '"small" selected' in client.get("/submit").text
    StoreDriver(database).run_worker()
    assert '"full" selected' in client.get("/submit").text


def test_a_submission_opens_in_the_form_for_those_who_may_see_it(client, database):
    sign_in(client, database, "ada")
    sent = post(client, problem="", reference="mine", mode="eval", entry_point="Net", private="on", model="m")
    address = f"/submit?edit={stored(client, sent)[0]['id']}"
    form = client.get(address)
    assert kept_text(form) == CODE
    for filled in ("mine</textarea>", '"eval" selected', 'value="Net"', '"private" checked', 'value="m"'):
        assert filled in form.text
    assert '"fp32" selected' not in form.text and '"2" selected' not in form.text
    client.post("/key/forget")
    assert client.get(address).status_code == 404


def test_a_diagnosis_can_be_asked_for(client):
    assert 'name="diagnose"' in client.get("/submit").text
    assert stored(client, post(client, diagnose="on"))[0]["diagnose"] is True


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_replaces_the_text(client, encoding):
    assert stored(client, post(client, ("a.py", CODE.encode(encoding)), code="old"))[1] == CODE


@pytest.mark.parametrize(
    ("fields", "status", "sentence"),
    [
        ({"problem": "99"}, 422, "There is no problem 99"),
        ({"reference": "class Model: ..."}, 422, "Problem 2 is chosen, and there is also a reference"),
        ({"problem": ""}, 422, "Paste a reference"),
        ({"timeout": "soon"}, 422, "Seconds for a call: Input should be"),
        ({"model": "m" * 101}, 422, "Model: "),
        ({"private": "on"}, 401, "needs a key"),
        ({"code": " \n"}, 422, "Paste a script"),
        ({"code": "x" * (MAX_CODE_BYTES + 1)}, 413, "over the limit of 1 MiB"),
        ({"file": ("empty.py", b"")}, 422, "empty.py: The file is empty."),
        ({"file": ("blank.py", b"\xef\xbb\xbf\r\n")}, 422, "blank.py: The file is empty."),
        ({"device": "cpu", "gpu": "H100"}, 422, "both a GPU and the CPU"),
        ({"shown_to": "ada"}, 409, "you are now signed out"),
        ({"file": ("a.so", b"\x7fELF\0\0\0\x01\xff")}, 422, "a.so: "),
    ],
)
def test_an_error_names_its_cause_and_keeps_the_text(client, fields, status, sentence):
    answer = post(client, author="me", **fields)
    assert answer.status_code == status and sentence in answer.text
    assert kept_text(answer) == fields.get("code", CODE)
    assert 'value="me"' in answer.text
    assert client.get("/v1/submissions").json()["submissions"] == []


@pytest.fixture
def keys_required(settings):
    settings.require_keys = True


def test_a_key_opens_the_form_and_names_the_author(keys_required, client, database):
    with database.transaction() as session:
        _, secret = create_key(session, "owner", rate_per_minute=1)
    refused = post(client, ("a.py", b"from a file"))
    assert (refused.status_code, kept_text(refused)) == (401, "from a file")
    assert client.post("/key", data={"key": "kj_wrong"}).status_code == 401

    cookie = client.post("/key", data={"key": f" {secret} "}, follow_redirects=False).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    view, _ = stored(client, post(client, author="someone else", private="on"))
    assert (view["author"], view["private"]) == ("owner", True)

    limited = post(client)
    assert (limited.status_code, kept_text(limited)) == (429, CODE)
    assert int(limited.headers["retry-after"]) > 0


def test_a_form_sent_twice_is_one_submission_unless_it_was_changed(client):
    first, second = (re.search(r'name="token" value="(\w+)"', client.get("/submit").text)[1] for _ in "12")
    made = post(client, token=first).url
    assert post(client, token=first).url == made
    others = [post(client, token=first, code="changed"), post(client, token=first, size="v0")]
    assert len({made, post(client, token=second).url, *(answer.url for answer in others)}) == 4
    assert len(client.get("/v1/submissions").json()["submissions"]) == 4


def test_a_form_that_looked_signed_out_publishes_nothing_under_a_key(client, database):
    sign_in(client, database, "ada")
    refused = post(client, shown_to="")
    assert (refused.status_code, kept_text(refused)) == (409, CODE)
    assert "now signed in as ada" in refused.text and 'name="shown_to" value="ada"' in refused.text
    assert stored(client, post(client, shown_to="", private="on"))[0]["private"]
    assert stored(client, post(client, shown_to="ada"))[0]["author"] == "ada"
