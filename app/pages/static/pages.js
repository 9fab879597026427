// Every page works without this file. It adds live updates, a copy button and an early size check.
"use strict";

async function refresh(main) {
  const response = await fetch(location.href, { headers: { Accept: "text/html" } });
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("main");
  main.dataset.refreshMs = fresh.dataset.refreshMs ?? "";
  if (fresh.innerHTML === main.innerHTML) return;

  const focusable = () => [...main.querySelectorAll("a, button, summary, [tabindex]")];
  const focused = focusable().indexOf(document.activeElement);
  main.replaceChildren(...fresh.childNodes);
  focusable()[focused]?.focus({ preventScroll: true });
  document.title = page.title;
  document.getElementById("announcer").textContent = main.querySelector("[data-announce]")?.textContent;
}

async function keepFresh(main) {
  while (main.dataset.refreshMs) {
    await new Promise((wake) => setTimeout(wake, Number(main.dataset.refreshMs)));
    // A server that is restarting is simply asked again.
    if (!document.hidden) await refresh(main).catch(() => {});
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

keepFresh(document.querySelector("main"));
document.querySelectorAll("[data-copy]").forEach(offerCopy);
document.querySelectorAll("[data-max-bytes]").forEach(checkSize);
