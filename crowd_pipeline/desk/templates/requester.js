// The requester's pages. It builds on desk.js, and every page also works without it.
"use strict";

// A download leaves the page where it is, so its form must not stay busy.
document.addEventListener("submit", ({ target }) => {
  if ("download" in target.dataset) setTimeout(() => (target.ariaBusy = null), 1000);
});

// A model answers much sooner than people do.
setInterval(() => one("[data-asking]") && refreshLiveParts(), 2000);
