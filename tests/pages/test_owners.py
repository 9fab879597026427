"""Who sees private work, and who can cancel work or make it private."""

import pytest

from store.access import Caller
from store.keys import create_key, find_caller, revoke_key
from tests.pages.filling import correct, grade, new_key, queue, queue_batch, sign_in, store
from tests.pages.marks import on_both_databases
from tests.pages.reading import words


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
    owned += ["/model?name=hush"]
    owned += [f"/compare?a={public}", f"/compare?a={public}&b={private}", f"/compare?a={private}&b={public}"]

    def showing_it():
        boards = [
            "/",
            "/v1/leaderboard.csv?problem=2&unranked=true",
            "/problems/2?unranked=true",
            "/v1/leaderboard?problem=2&unranked=true",
        ]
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


def test_nothing_that_a_key_opens_may_be_stored(client, database):
    owner, secret = new_key(database, "owner")
    one = store(database, correct(1.0), caller=owner, private=True)
    paths = [f"/submissions/{one}", "/submissions"]
    paths += [f"/v1/submissions/{one}{part}" for part in ("", "/code", "/reference", "/results")]
    for headers in ({"Authorization": f"Bearer {secret}"}, {"Cookie": f"kerneljudge_key={secret}"}):
        answers = [client.get(path, headers=headers) for path in paths]
        assert {(each.status_code, each.headers["cache-control"]) for each in answers} == {(200, "no-store")}
    assert "no-cache" in client.get("/submissions").headers["cache-control"]


@pytest.mark.parametrize(("action", "button"), [("cancel", "Cancel"), ("private", "Make private")])
def test_only_the_owner_has_the_buttons(client, database, action, button):
    owner, _ = new_key(database, "owner")
    batch, _ = queue_batch(database, [{"problem": 2}], owner)
    paths = [f"/submissions/{queue(database, caller=owner)}", f"/batches/{batch}"]

    def offered_and_allowed():
        offered = [f"<button>{button}<" in client.get(path).text for path in paths]
        return offered, [client.post(f"{path}/{action}").status_code for path in paths]

    assert offered_and_allowed() == ([False] * 2, [403] * 2)
    sign_in(client, database, "stranger")
    assert offered_and_allowed() == ([False] * 2, [403] * 2)
    sign_in(client, database, "owner")
    assert offered_and_allowed() == ([True] * 2, [200] * 2)
    assert offered_and_allowed() == ([False] * 2, [200] * 2)
    views = [client.get(f"/v1{path}").json() for path in paths]
    expected = {(True, False)} if action == "cancel" else {(False, True)}
    assert {(view["status"] == "cancelled", view["private"]) for view in views} == expected


def test_a_name_that_came_without_a_key_owns_nothing(client, database):
    sign_in(client, database, "ada")
    claimed = queue(database, caller=Caller(), author="ada")
    assert client.post(f"/submissions/{claimed}/private").status_code == 403


@on_both_databases
def test_a_batch_that_is_made_private_leaves_every_page(client, database):
    owner = sign_in(client, database, "owner")
    store(database, correct(9.0, baseline_ms=4.5), model="stays")
    batch, (done, waiting) = queue_batch(database, [{"problem": 2}] * 2, owner, model="hush")
    grade(database, done, correct(1.0))
    assert "part of a batch" in words(client.post(f"/submissions/{done}/private"))
    client.post(f"/batches/{batch}/private")
    grade(database, waiting, correct(0.5), owner)
    client.post("/key/forget")
    for path in ("/", "/problems", "/problems/2", "/submissions"):
        text = words(client.get(path))
        assert "hush" not in text and "stays" in text and "0.500x" in text, path
    assert client.get(f"/v1/submissions/{done}/code").status_code == 404
