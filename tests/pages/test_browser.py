"""Chromium against a real `kerneljudge serve` on the CPU device."""

from contextlib import closing
from pathlib import Path

import pytest

from app.formats import address
from kerneljudge.result import BuildInfo, Diagnostic, KernelResources
from store.database import Database
from tests.pages.filling import correct, failed, store

expect = pytest.importorskip("playwright.sync_api").expect

EXAMPLE = Path(__file__).parents[2] / "examples" / "cpu_tiled.py"
MARKUP = """"'></textarea></title><img id=injected src=x><script>window.injected=1</script>"""
PATIENCE_MS = 480_000
INSPECT = """() => {
  const main = document.querySelector("main"), brokenWords = [], range = new Range();
  const texts = document.createTreeWalker(main, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    if (text.parentElement.closest(".code")) continue;
    // Words that are short enough to fit, between two places where a line may break.
    for (const word of text.data.matchAll(/(?<=^|[ \\n/_-])[a-z0-9.]{2,15}(?=$|[ \\n/_-])/gi)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) brokenWords.push(word[0]);
    }
  }
  const injected = "injected" in window, width = document.documentElement.scrollWidth;
  return { text: main.textContent, injected, width, brokenWords };
}"""


@pytest.fixture(scope="module")
def server(cpu_server):
    return cpu_server


@pytest.fixture(scope="module")
def marked_up(server):
    """Every page that shows a user's text, with markup in each field, and how often it must appear."""
    names = {"author": MARKUP, "model": MARKUP}
    kernel = KernelResources(name=MARKUP, registers=1, shared_bytes=0, spill_bytes=8)
    build = BuildInfo(name=MARKUP, path="stock", reason=MARKUP, cached=False, seconds=1, kernels=[kernel])
    fault = Diagnostic(line=1, message=MARKUP)
    texts = {"message": MARKUP, "script": MARKUP, "builds": [build], "logs": {"run": MARKUP}}
    with closing(Database(server.settings)) as database:
        right = store(database, correct(3.0, 3, **texts), **names)
        unranked = store(database, correct(2.0, 3, ranked=False, unranked_reason=MARKUP), **names)
        wrong = store(
            database, failed(problem=3, diagnostics=[fault], repairs=[f"-{MARKUP}"], **texts), **names
        )
        store(database, correct(4.0, 3), model="deepseek/DeepSeekCoder_V2", author="technoabsurdist")
    waiting = server.submit("x", gpu=MARKUP, **names)
    body = {"items": [{"problem": 3, "size": "small", "code": MARKUP}], "name": MARKUP, **names}
    batch = server.http.post("/v1/batches", json=body).json()["id"]
    server.http.get(f"/v1/batches/{batch}", params={"after": 0, "wait": 60})
    return {
        "/?gpu=H100": 6,
        address("/model", name=MARKUP): 8,
        address("/problems", q=MARKUP): 1,
        "/problems": 4,
        "/problems/3?unranked=true": 6,
        "/submissions?problem=3": 6,
        f"/submissions/{right}": 8,
        f"/submissions/{unranked}": 3,
        f"/submissions/{wrong}": 10,
        f"/submissions/{waiting}": 3,
        f"/compare?a={right}&failed=true": 4,
        f"/compare?a={wrong}&b={unranked}": 7,
        f"/batches/{batch}": 3,
        "/batches": 3,
        address("/submissions", model=MARKUP[:-1]): 1,
        address("/model", name=MARKUP[:-1]): 1,
    }


def test_from_the_form_to_the_board(open_page):
    page = open_page()
    page.goto("/")
    page.get_by_role("link", name="Submit", exact=True).click()
    expect(page.get_by_label("Size")).to_have_value("small")
    page.get_by_label("Script or response").fill(f"Here it is:\n```python\n{EXAMPLE.read_text()}```\nEnjoy.")
    page.get_by_label("Model", exact=True).fill("from-the-form")
    page.get_by_role("button", name="Grade it").click()

    expect(page.locator("#verdict h2")).to_have_text("Correct", timeout=PATIENCE_MS)
    expect(page.get_by_role("status")).to_have_text("Correct")
    page.wait_for_load_state()
    assert page.locator("#spread circle.kernel").count() >= 3
    assert "Enjoy" not in page.locator("#source").inner_text()
    submission = page.url

    page.get_by_role("link", name="2. Matrix product").click()
    expect(page.locator("#board .baseline")).to_contain_text("torch")
    page.locator("#board").get_by_role("link", name="from-the-form").click()
    expect(page).to_have_url(submission)


def test_a_missed_edge_shows_on_the_map_without_javascript(open_page, tmp_path):
    script = tmp_path / "edge.py"
    script.write_text(
        "import torch\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n"
        "        C = A @ B\n        C[:, -8:] = 0\n        return C\n"
    )
    page = open_page(java_script_enabled=False)
    page.goto("/submit")
    page.get_by_label("Or a file").set_input_files(script)
    page.get_by_role("button", name="Grade it").click()
    expect(page.locator("#verdict h2")).to_have_text("Wrong answer", timeout=PATIENCE_MS)
    page.wait_for_load_state()  # The heading shows before the rest of the page has arrived.
    assert [cell.get_attribute("x") for cell in page.locator(".heatmap .wrong").all()] == ["31"] * 32


def test_every_page_fits_a_phone_and_shows_markup_as_text(open_page, marked_up):
    # With the CSP off, escaping alone must hold.
    page = open_page(bypass_csp=True, viewport={"width": 360, "height": 700})
    for path, times in (
        marked_up | dict.fromkeys(["/submit", "/workers", "/key", "/docs", "/nowhere"], 0)
    ).items():
        page.goto(path)
        found = page.evaluate(INSPECT)
        assert found.pop("text").count(MARKUP) >= times, path
        assert found == {"injected": False, "width": 360, "brokenWords": []}, path


def test_a_refused_form_keeps_its_text(open_page):
    page = open_page(bypass_csp=True)
    page.goto("/submit")
    typed = {"code": f"\n{MARKUP}\n", "model": MARKUP, "author": MARKUP, "gpu": MARKUP, "timeout": MARKUP}
    for name, text in typed.items():
        page.locator(f"[name={name}]").fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Seconds for a call", timeout=PATIENCE_MS)
    assert {name: page.locator(f"[name={name}]").input_value() for name in typed} == typed

    huge = {"name": "huge.py", "mimeType": "text/plain", "buffer": b"x" * ((1 << 20) + 1)}
    page.get_by_label("Or a file").set_input_files(huge)
    assert "over the limit" in page.get_by_label("Or a file").evaluate("field => field.validationMessage")


def test_the_form_never_grades_against_a_reference_that_is_out_of_sight(open_page, server):
    page = open_page()
    page.goto("/submit")
    box, problem = page.get_by_text("Grade against a reference"), page.locator("[name=problem]")
    page.get_by_label("Script or response").fill("no script")
    box.click()
    page.locator("[name=reference]").fill("#" * (257 << 10))
    expect(problem).to_have_value("")
    box.click()
    page.get_by_role("button", name="Grade it").click()
    expect(page.locator("[name=reference]")).to_be_focused()

    page.locator("[name=reference]").fill("class Model: ...")
    box.click()
    problem.select_option("5")
    page.get_by_role("button", name="Grade it").click()
    expect(page.get_by_role("alert")).to_contain_text("Problem 5 is chosen, and there is also a reference")
    expect(page.locator("[name=reference]")).to_be_visible()
    problem.select_option("")
    page.get_by_role("button", name="Grade it").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Its own reference")

    page.go_back()
    page.get_by_label("Script or response").fill("no script")
    problem.select_option("5")
    page.get_by_role("button", name="Grade it").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("5. Matrix times a scalar")


def test_the_policy_stops_a_script_that_gets_into_a_page(browser, server):
    with closing(browser.new_page()) as page:
        page.goto(server.url)
        page.evaluate(
            "document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))"
        )
        assert page.evaluate("window.ran") is None


def test_the_prompt_is_copied_by_keyboard(open_page, server):
    page = open_page(permissions=["clipboard-read", "clipboard-write"])
    page.goto("/problems/7")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.locator(":focus").text_content() == "Copy":
            break
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_have_text("Copied", timeout=60_000)
    prompt = server.http.get("/v1/problems/7/prompt?size=small").text
    assert page.evaluate("navigator.clipboard.readText()") == prompt
