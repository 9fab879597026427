"""Chromium against a server on PostgreSQL that needs keys. It has no workers, so submissions wait."""

import csv
from contextlib import closing

import pytest

from store.database import Database
from store.keys import revoke_key
from store.problems import add_problem
from tests.pages.filling import H100, correct, grade, new_key, queue, queue_batch, store
from tests.service.harness import Server

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def server(tmp_path_factory, shared_cache, postgres):
    env = {"KERNELJUDGE_DATABASE_URL": postgres.new_database(), "KERNELJUDGE_REQUIRE_KEYS": "1"}
    with Server(tmp_path_factory.mktemp("home"), shared_cache, "--no-workers", env=env) as server:
        yield server


@pytest.fixture(scope="module")
def database(server):
    with closing(Database(server.settings)) as database:
        yield database


def sign_in(page, secret):
    page.get_by_label("API key").fill(secret)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading")).to_contain_text("Signed in")


def test_private_work_stays_private_from_the_form_to_signing_out(open_page, server, database):
    page = open_page()
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/submit")
    page.get_by_label("Script or response").fill("my secret kernel")
    page.get_by_label("GPU", exact=True).fill("H10O")
    page.get_by_label("Private").check()
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Sign in, in a new tab").click()
    sign_in(opened.value, new_key(database, "ada")[1])
    page.get_by_role("button", name="Grade it").click()
    expect(page.locator("#progress")).to_contain_text("No worker with a GPU named H10O")
    address = page.url
    assert server.http.get(address).status_code == 404
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#source")).to_contain_text("my secret kernel")

    page.goto("about:blank")
    page.set_content(f'<a href="{address}">from another site</a>')
    page.get_by_role("link").click()
    expect(page.locator("#source")).to_contain_text("my secret kernel")
    page.get_by_role("link", name="Text as sent").click()
    opened.value.get_by_role("button", name="Sign out").click()
    expect(opened.value.get_by_role("heading")).to_have_text("Sign in")
    for step in (page.go_back, page.go_forward):
        step()
        expect(page.locator("body")).to_contain_text("There is no such submission")


@pytest.mark.parametrize("how", ["signed in late", "refused first", "without JavaScript"])
def test_after_signing_out_no_step_back_shows_the_form_as_it_was(open_page, database, how):
    page = open_page(java_script_enabled=how != "without JavaScript")
    secret = new_key(database, how)[1]
    if how != "signed in late":
        page.request.post("/key", form={"key": secret})
    page.goto("/submit")
    page.get_by_label("Script or response").fill("secret kernel")
    page.get_by_text("Grade against a reference").click()
    page.locator("[name=reference]").fill("secret reference")
    page.locator("[name=problem]").select_option("")
    page.get_by_label("Private").check()
    if how == "signed in late":
        page.request.post("/key", form={"key": secret})
    if how == "refused first":
        page.get_by_label("Seconds for a call").fill("soon")
        page.get_by_role("button", name="Grade it").click()
        expect(page.get_by_role("alert")).to_be_visible()
        page.wait_for_load_state()
        page.get_by_label("Seconds for a call").fill("")
    page.get_by_role("button", name="Grade it").click()
    expect(page.locator("#progress")).to_be_visible()
    page.request.post("/key/forget")
    for _ in range(2 if how == "refused first" else 1):
        page.go_back()
        assert [field.input_value() for field in page.locator("textarea").all()] == ["", "", ""]


def test_a_form_from_the_browsers_memory_is_kept_for_its_author_alone(open_page, database):
    page = open_page()
    page.request.post("/key", form={"key": new_key(database, "drafter")[1]})
    page.goto("/submit")
    draft = page.get_by_label("Script or response")
    draft.fill("secret draft")
    # Playwright switches that memory off, so the event that comes with a page from it is sent here.
    come_back = "dispatchEvent(new PageTransitionEvent('pageshow', {persisted: true}))"
    page.evaluate(come_back)
    expect(draft).to_be_visible()
    expect(draft).to_have_value("secret draft")
    page.context.clear_cookies()
    page.evaluate(come_back)
    expect(draft).to_have_value("")


def test_a_batch_keeps_its_scroll_and_its_scores_in_view(open_page, database):
    _, members = queue_batch(database, [{"problem": 1 + n} for n in range(18)], name="x" * 100)
    for number, one in enumerate(members[:16], 1):
        grade(database, one, correct(1.0, number, ranked=False))
    page = open_page(viewport={"width": 360, "height": 500})
    page.goto("/batches")
    page.get_by_role("link", name="x" * 100).click()
    first, problems = page.locator(".views .scroll").first, page.locator(".scores .scroll:has(a)")
    assert first.evaluate("box => box.scrollWidth <= box.clientWidth")
    problems.evaluate("box => { box.scrollIntoView(); box.scrollLeft = 40 }")
    position = "box => [box.scrollLeft, scrollY]"
    before = problems.evaluate(position)
    grade(database, members[16], correct(1.0, 17, ranked=False))
    expect(page.locator("#progress")).to_contain_text("17 of 18")
    assert problems.evaluate(position) == before and all(before)


def test_a_double_click_an_outage_and_a_revoked_key(open_page, server, database, postgres):
    owner, secret = new_key(database, "grace")
    page = open_page()
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/key")
    sign_in(page, secret)
    workers = page.context.new_page()
    workers.goto("/workers")
    page.goto("/submit")
    page.get_by_label("Script or response").fill("pasted once")

    postgres.stop()
    try:
        page.get_by_role("button", name="Grade it").click()
        expect(page.get_by_role("alert")).to_contain_text("The database is unavailable")
        expect(workers.get_by_role("alert")).to_contain_text("connection to the server is lost")
    finally:
        postgres.start()
    expect(page.get_by_label("Script or response")).to_have_value("pasted once")

    # Whether a second click sends a second request depends on timing, so the first is sent for certain.
    page.evaluate("fetch('/submit', {method: 'POST', body: new FormData(document.forms[0])}).then(() => {})")
    page.get_by_role("button", name="Grade it").dblclick()
    expect(page.locator("#progress")).to_be_visible()
    assert len(server.http.get("/v1/submissions?author=grace").json()["submissions"]) == 1
    expect(workers.get_by_role("alert")).to_be_hidden()

    page.get_by_role("button", name="Make private").click()
    expect(page.locator(".badge.private")).to_be_visible()
    assert server.http.get("/v1/submissions?author=grace").json()["submissions"] == []
    with database.transaction() as session:
        revoke_key(session, owner.key_id)
    expect(page.get_by_role("heading")).to_have_text("Not Found")
    page.get_by_role("link", name="Your key").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()


def test_from_the_suites_to_a_model_a_search_and_a_board(open_page, database):
    with database.transaction() as session:
        for number, title in enumerate(("Gemm Add ReLU", "Conv2d Tanh"), 1):
            add_problem(session, f"level2/{number}", f"# {title}", title=title, file_name=f"{number}.py")
    name = "../org/model?#1"
    store(database, correct(1.0, size="small", baseline_ms=0.5), model=name)
    store(database, correct(1.0, size="v0", ranked=False), model="plain-torch")
    for model, result in [(name, correct(2.0, baseline_ms=9.0)), ("rival", correct(1.0, baseline_ms=3.0))]:
        grade(database, queue(database, "level2/1", model=model), result)

    page = open_page()
    page.goto("/")
    suites = page.get_by_role("navigation", name="Suites").get_by_role("link")
    expect(suites).to_contain_text(
        [f"Matmuls 18 problems 1 {name}", f"level2 2 problems 1 rival 1 solved 2 {name}"]
    )
    expect(page.locator("#models")).to_contain_text(name)
    suites.last.click()
    expect(page.locator("#problems")).to_contain_text("Conv2d Tanh")
    page.locator("#models").get_by_role("link", name=name).click()

    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    expect(page.locator("polyline.curve")).to_have_count(2)
    cells = page.locator("#suite-level2 tbody td")
    expect(cells).to_contain_text(["2", f"{H100}, class fp32", "1/2", "50%", "50%", "1.50"])
    page.locator("#suite-level2").get_by_role("link", name="Show each problem").click()
    expect(page.locator("#speedups tbody tr")).to_contain_text(["1.50", "Conv2d Tanh"])

    page.get_by_role("link", name="Problems", exact=True).click()
    page.get_by_label("Search the problems").fill("relu gemm")
    page.keyboard.press("Enter")
    expect(page.locator("#found tbody tr")).to_have_count(1)
    page.get_by_role("link", name="Gemm Add ReLU").click()
    expect(page.locator("#board tbody tr")).to_contain_text(["3.00", "1.50", "torch"])
    with page.expect_download() as started:
        page.get_by_role("link", name="CSV").click()
    with started.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [(row["model"], row["speedup"]) for row in csv.DictReader(file)] == [
            ("rival", "3.0"),
            (name, "1.5"),
        ]
