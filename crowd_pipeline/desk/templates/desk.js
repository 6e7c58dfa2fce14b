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
  const source = button.previousElementSibling;
  if (source.select) source.select();
  else getSelection().selectAllChildren(source);
  // Browsers offer the clipboard only over HTTPS and on this computer. Elsewhere the text stays selected.
  await navigator.clipboard?.writeText(source.value);
  button.textContent = navigator.clipboard ? "Copied" : "Selected";
}

// A part is left alone while someone types in it or has scrolled it, as a fresh one would lose their place.
async function refreshLiveParts() {
  if (document.hidden) return;
  const response = await fetch(location.href).catch(() => null);
  if (!response?.ok) return;
  const page = parse(await response.text());
  for (const part of all("[data-live]")) {
    const fresh = one(`[data-live=${part.dataset.live}]`, page);
    const scrolled = all(".scroll", part).some((box) => box.scrollTop || box.scrollLeft);
    const typing = part.contains(document.activeElement) && document.activeElement.matches("input, select, textarea");
    if (!fresh || scrolled || typing) continue;
    const focused = all("a, button", part).find((each) => each === document.activeElement);
    part.replaceWith(fresh);
    if (focused) all("a, button", fresh).find((each) => each.isEqualNode(focused))?.focus({ preventScroll: true });
  }
  localTimes();
}

{% include "answering.js" %}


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
