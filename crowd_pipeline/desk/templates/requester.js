// Keeps the requester's figures up to date. Every page also works without it.
"use strict";

{
  const within = (root, selector) => [...root.querySelectorAll(selector)];
  const identity = (control) => [control.tagName, control.getAttribute("href"), control.value, control.textContent].join();

  // The reader keeps their place: the same control has the focus, and tables stay scrolled.
  function replace(part, fresh) {
    const focused = part.contains(document.activeElement) && identity(document.activeElement);
    const scrolled = within(part, ".scroll").map((box) => [box.scrollLeft, box.scrollTop]);
    part.replaceWith(fresh);
    within(fresh, ".scroll").forEach((box, place) => box.scrollTo(...(scrolled[place] ?? [0, 0])));
    within(fresh, "a, button, .scroll").find((control) => identity(control) === focused)?.focus({ preventScroll: true });
  }

  async function refresh() {
    if (document.hidden) return;
    const response = await fetch(location.href).catch(() => null);
    if (!response?.ok) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of within(document, "[data-fresh]")) {
      const fresh = page.querySelector(`[data-fresh=${part.dataset.fresh}]`);
      const typedIn = within(part, "input:not([type=hidden])").some((box) => box.value || box === document.activeElement);
      if (fresh && !typedIn && !part.querySelector("[aria-busy=true]")) replace(part, fresh);
    }
    localTimes();
  }

  // A download leaves the page where it is, so its form must not stay busy.
  document.addEventListener("submit", ({ target }) => {
    if ("download" in target.dataset) setTimeout(() => (target.ariaBusy = null), 1000);
  });

  // A model answers within seconds, and people within minutes.
  const seconds = document.querySelector("[data-asking]") ? 2 : 10;
  if (document.querySelector("[data-fresh]")) setInterval(refresh, 1000 * seconds);
}
