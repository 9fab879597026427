// Every page works without this file. It adds live updates, a copy button and checks before a form is sent.
"use strict";

const PATIENCE_MS = 15_000;

// A refusal is a page to show, as when a key was revoked. A failing server is not.
async function fetchPage() {
  const options = { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(PATIENCE_MS) };
  const response = await fetch(location.href, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.status >= 500 || !page.getElementById("main")) throw new Error(response.statusText);
  return page;
}

function show(page, main) {
  const fresh = page.getElementById("main");
  main.dataset.refreshMs = fresh.dataset.refreshMs ?? "";
  if (fresh.innerHTML === main.innerHTML) return;

  const focusable = () => [...main.querySelectorAll("a, button, summary, [tabindex]")];
  const focused = focusable().indexOf(document.activeElement);
  const boxes = () => [...main.querySelectorAll(".scroll")];
  const across = new Map(boxes().map((box) => [box.ariaLabel, box.scrollLeft]));
  const down = scrollY;
  main.replaceChildren(...fresh.childNodes);
  for (const box of boxes()) box.scrollLeft = across.get(box.ariaLabel) ?? 0;
  scrollTo(scrollX, down);
  focusable()[focused]?.focus({ preventScroll: true });
  document.title = page.title;
  document.getElementById("announcer").textContent = main.querySelector("[data-announce]")?.textContent;
}

async function keepFresh(main) {
  const lost = document.getElementById("lost");
  let heard = new Date();
  while (main.dataset.refreshMs) {
    await new Promise((wake) => setTimeout(wake, Number(main.dataset.refreshMs)));
    if (document.hidden) continue;
    const page = await fetchPage().catch(() => null);
    if (page) {
      heard = new Date();
      show(page, main);
    } else if (lost.hidden) {
      lost.firstChild.textContent =
        `The connection to the server is lost. Below is how things stood at ${heard.toLocaleTimeString()}. ` +
        "This page keeps trying.";
    }
    lost.hidden = Boolean(page);
  }
}

function offerCopy(button) {
  const source = document.getElementById(button.dataset.copy);
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // Over plain HTTP there is no clipboard.
      getSelection().selectAllChildren(source);
      button.textContent = "Selected: now copy it";
    }
  });
}

// The server drops a body that is far too large, and the form's text with it.
function checkSize(field) {
  field.addEventListener("input", () => {
    const limit = Number(field.dataset.maxBytes);
    const bytes = field.files ? field.files[0]?.size : new Blob([field.value]).size;
    const shown = limit < 2 ** 20 ? `${limit / 2 ** 10} KiB` : `${limit / 2 ** 20} MiB`;
    field.setCustomValidity(bytes > limit ? `This is over the limit of ${shown}.` : "");
  });
}

function assist(form) {
  const box = form.querySelector("details");
  box.addEventListener("input", (event) => {
    if (event.target.value) form.elements.problem.value = "";
  });
  form.elements.problem.addEventListener("change", (event) => (box.open ||= !event.target.value));
  // A browser refuses the form without a word if it cannot show the field at fault.
  box.addEventListener("invalid", () => (box.open = true), true);
  // After a refusal, the history would keep what was posted, and post it again for anyone.
  history.replaceState(null, "");
}

const form = document.querySelector("form.submit");
if (form) assist(form);
keepFresh(document.querySelector("main"));
document.querySelectorAll("[data-copy]").forEach(offerCopy);
document.querySelectorAll("[data-max-bytes]").forEach(checkSize);

addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// Back can bring a page out of the browser's memory, whatever its headers say, after its key is gone.
addEventListener("pageshow", async (event) => {
  if (!event.persisted) return;
  if (form) form.elements.token.value = crypto.getRandomValues(new BigUint64Array(1))[0];
  if (!("hasKey" in document.body.dataset || form?.elements.private.checked)) return;

  // A draft is kept for the author who wrote it.
  document.body.hidden = true;
  const author = form?.elements.shown_to.value;
  const page = author && (await fetchPage().catch(() => null));
  if (page && page.querySelector("[name=shown_to]")?.value === author) {
    document.body.hidden = false;
  } else {
    document.body.replaceChildren();
    location.reload();
  }
});
