// Conveniences only: every page also works as plain forms.
"use strict";

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

function localTimes() {
  const style = { dateStyle: "medium", timeStyle: "short" };
  for (const time of all("time")) time.textContent = new Date(time.dateTime).toLocaleString([], style);
}

// data-when="name=a,b" shows a field only while the radio buttons called name are on a or b.
function showWhatApplies() {
  for (const field of all("[data-when]")) {
    const [name, values] = field.dataset.when.split("=");
    field.hidden = !values.split(",").includes(one(`[name=${name}]:checked`).value);
    for (const input of all("input, select", field)) input.disabled = field.hidden;
  }
}

function checkUploadSize(form) {
  const inputs = all("[type=file]", form);
  const size = inputs.flatMap((input) => [...input.files]).reduce((sum, file) => sum + file.size, 0);
  const limit = Number(form.dataset.limit);
  inputs[0].setCustomValidity(size > limit ? `The most that can be uploaded is ${limit / 1e6} MB.` : "");
}

async function copy(button) {
  const input = button.previousElementSibling;
  input.select();
  // Browsers offer the clipboard only over HTTPS and on this computer. Elsewhere the text stays selected.
  await navigator.clipboard?.writeText(input.value);
  button.textContent = navigator.clipboard ? "Copied" : "Selected";
}

// A part is left alone while it has the focus or is scrolled, as a fresh one would lose the reader's place.
async function refreshLiveParts() {
  if (document.hidden) return;
  const response = await fetch(location.href).catch(() => null);
  if (!response?.ok) return;
  const page = parse(await response.text());
  for (const part of all("[data-live]")) {
    const fresh = one(`[data-live=${part.dataset.live}]`, page);
    const scrolled = all(".scroll", part).some((box) => box.scrollTop || box.scrollLeft);
    if (fresh && !scrolled && !part.contains(document.activeElement)) part.replaceWith(fresh);
  }
  localTimes();
}

function answering(form) {
  const answers = one("#answers"), list = one(".options"), options = all("button", list);
  const search = one("#search"), unsolvable = one("#unsolvable"), reason = form.elements.reason;
  const trouble = one("#trouble");
  const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const names = new Map(options.map((option) => [option, plain(option.value)]));
  let matches = [], current = 0;

  function highlight(place) {
    current = Math.max(0, Math.min(place, matches.length - 1));
    one(".current", list)?.classList.remove("current");
    matches[current]?.classList.add("current");
    matches[current]?.scrollIntoView({ block: "nearest" });
  }

  // Every word must be there. The very name comes first, then names that begin so.
  function filter() {
    const query = plain(search.value).trim(), words = query.split(/\s+/);
    const rank = (option) => (names.get(option) === query ? 0 : names.get(option).startsWith(query) ? 1 : 2);
    const found = new Set(options.filter((option) => words.every((word) => names.get(option).includes(word))));
    matches = query ? [...found].sort((a, b) => rank(a) - rank(b)) : [];
    list.replaceChildren(...(query ? matches : options));
    list.classList.toggle("searching", Boolean(query));
    list.scrollTop = 0;
    one("#no-match").hidden = found.size > 0;
    highlight(0);
  }

  function show(step) {
    one("#step").replaceWith(step);
    answers.hidden = step.dataset.state !== "question";
    form.reset();
    if (list.matches(".searching")) filter();
    if (unsolvable) unsolvable.open = false;
    if (document.activeElement.matches("input")) document.activeElement.blur();
    if (step.getBoundingClientRect().top < 0) step.scrollIntoView();
  }

  async function send(button) {
    const body = new URLSearchParams(new FormData(form));
    if (button.name) body.set(button.name, button.value);
    const address = button.getAttribute("formaction") ?? form.action;
    try {
      const signal = AbortSignal.timeout?.(30000);
      const response = await fetch(address, { method: "POST", body, headers: { "X-Part": "step" }, signal });
      if (response.redirected || response.status === 403) return location.assign(form.action);
      const page = parse(await response.text());
      if (response.ok) show(one("#step", page));
      else trouble.textContent = one("[role=alert]", page).textContent;
      trouble.hidden = response.ok;
    } catch {
      trouble.textContent = "The desk did not confirm that. Check your connection, and answer again.";
      trouble.hidden = false;
    }
  }

  form.addEventListener("submit", (event) => {
    if ("leave" in event.submitter.dataset) return;
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    send(event.submitter).finally(() => (form.ariaBusy = null));
  });

  // The next question is there before a double click ends, and must not be answered by it.
  form.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  });
  search?.addEventListener("input", filter);
  unsolvable?.addEventListener("toggle", () => unsolvable.open && reason.focus());

  function askWhy() {
    unsolvable.open = true;
    reason.focus();
  }

  function actionOf({ key, code, target, ctrlKey, metaKey, altKey }) {
    const typing = target.matches("input") && target.value !== "";
    if (ctrlKey || metaKey) return key === "z" && !typing ? () => one("#undo")?.click() : null;
    if (altKey || answers.hidden) return null;
    if (target === reason) {
      return { Enter: () => one("button", unsolvable).click(), Escape: () => (unsolvable.open = false) }[key];
    }
    if (target === search && typing) {
      const move = (step) => () => highlight(current + step);
      return { Enter: () => matches[current]?.click(), ArrowDown: move(1), ArrowUp: move(-1) }[key];
    }
    if (key === "?" && unsolvable) return askWhy;
    if (target === search) return null;
    const option = options.find((each) => each.ariaKeyShortcuts === key);
    if (option) return () => option.click();
    if (key.length === 1 && code !== "Space") search?.focus();
    return null;
  }

  document.addEventListener("keydown", (event) => {
    const action = event.isComposing ? null : actionOf(event);
    if (action || (event.repeat && event.target.matches("button"))) event.preventDefault();
    if (action && (!event.repeat || event.key.startsWith("Arrow"))) action();
  });
}

document.addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  const form = event.target, question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) event.preventDefault();
  else form.ariaBusy = "true";
});
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
  if (target.matches("[data-back]")) history.back();
});
document.addEventListener("change", ({ target }) => {
  if (target.form?.dataset.limit) checkUploadSize(target.form);
  showWhatApplies();
});
window.addEventListener("pageshow", () => {
  for (const form of all("form")) form.ariaBusy = null;
  showWhatApplies();
});

localTimes();
showWhatApplies();
for (const button of all("[data-back]")) button.hidden = history.length < 2;
if (document.body.dataset.address) history.replaceState(null, "", document.body.dataset.address);
if (one("[data-live]")) setInterval(refreshLiveParts, 10000);
if (one("#work")) answering(one("#work"));
