// The page on which workers and experts answer. It is a part of desk.js.

// A second press of a key comes sooner than this, and nobody reads a question so fast.
const SETTLE_MILLISECONDS = 350;

// Unicode splits most accents from their letters, but not these.
const LETTERS = { ø: "o", æ: "ae", œ: "oe", ß: "ss", đ: "d", ð: "d", þ: "th", ł: "l", ħ: "h", ı: "i", ς: "σ" };
const plain = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/./gu, (letter) => LETTERS[letter] ?? letter);

// The answers to choose from: what the search leaves of them, and the one that Enter would take.
function optionList(list, search) {
  const options = [...list.children].map((row) => {
    const control = one("input", row) ?? row;
    return { row, control, name: plain(control.value) };
  });
  let matches = options, current = null;

  function highlight(option) {
    current?.row.classList.remove("current");
    current = option ?? null;
    current?.row.classList.add("current");
    current?.row.scrollIntoView({ block: "nearest" });
  }

  // Every word must be there. The very name comes first, then names that begin so.
  function filter() {
    const query = plain(search?.value ?? "").trim(), words = query.split(/\s+/);
    const rank = ({ name }) => (!query || name === query ? 0 : name.startsWith(query) ? 1 : 2);
    matches = options.filter(({ name }) => words.every((word) => name.includes(word)));
    matches.sort((a, b) => rank(a) - rank(b));
    if (query || list.matches(".searching")) {
      // Hidden and not removed, as a tag that is ticked must stay in the form.
      const found = new Set(matches);
      for (const option of options) {
        option.row.hidden = !found.has(option);
        option.row.style.order = rank(option);
      }
      list.classList.toggle("searching", Boolean(query));
      list.scrollTop = 0;
      one("#no-match").hidden = matches.length > 0;
    }
    highlight(query ? matches[0] : null);
  }

  return {
    filter,
    move: (step) => highlight(matches[Math.max(0, Math.min(matches.indexOf(current) + step, matches.length - 1))]),
    highlighted: () => current?.control,
  };
}

function answering(form) {
  const answers = one("#answers"), search = one("#search"), options = optionList(one(".options"), search);
  const unsolvable = one("#unsolvable"), reason = form.elements.reason, save = one("#save");
  const trouble = one("#trouble");
  let sending = false, settling = 0;

  function complain(text, askToLogIn = false) {
    trouble.firstElementChild.textContent = text;
    one("#log-in").hidden = !askToLogIn;
    trouble.hidden = false;
    trouble.scrollIntoView({ block: "nearest" });
  }

  function listTicked() {
    if (save) one("#ticked").textContent = all(":checked", answers).map((box) => box.value).join(", ");
  }

  function clearSearch() {
    if (search) search.value = "";
    options.filter();
  }

  function show(step) {
    one("#step").replaceWith(step);
    answers.hidden = step.dataset.state !== "question";
    trouble.hidden = true;
    form.reset();
    clearSearch();
    listTicked();
    if (unsolvable) unsolvable.open = false;
    // Or else Space and Enter would press the same button again.
    document.activeElement.blur();
    if (step.getBoundingClientRect().top < 0) step.scrollIntoView();
    settling = setTimeout(() => {
      settling = 0;
      form.ariaBusy = null;
    }, SETTLE_MILLISECONDS);
  }

  function post(button) {
    const body = new URLSearchParams(new FormData(form));
    if (button.name) body.set(button.name, button.value);
    const request = { method: "POST", body, headers: { "X-Part": "step" }, signal: AbortSignal.timeout?.(30000) };
    return fetch(button.getAttribute("formaction") ?? form.action, request);
  }

  async function send(button) {
    let response = await post(button);
    if (decodeURIComponent(response.headers.get("X-Worker") ?? "") === form.dataset.worker) {
      form.elements.csrf.value = response.headers.get("X-Csrf");
      response = await post(button);
    }
    const page = parse(await response.text());
    if (response.ok) show(one("#step", page));
    else complain(one("[role=alert]", page).textContent, response.status === 403);
  }

  form.addEventListener("submit", async (event) => {
    const button = event.submitter;
    if ("leave" in button.dataset) return void (form.ariaBusy = null);
    event.preventDefault();
    if (sending || (settling && button.id !== "undo")) return;
    clearTimeout(settling);
    [sending, settling, form.ariaBusy] = [true, 0, "true"];
    await send(button).catch(() => complain("The desk did not confirm that. Check your connection, and answer again."));
    sending = false;
    if (!settling) form.ariaBusy = null;
  });

  // A slow double click can outlast the time to settle.
  form.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest(".options button, .onward button")) event.preventDefault();
  });
  form.addEventListener("change", ({ target }) => {
    if (target.type !== "checkbox") return;
    if (search?.value) clearSearch();
    listTicked();
  });
  unsolvable?.addEventListener("toggle", () => unsolvable.open && reason.focus());

  function askWhy() {
    if (!unsolvable) return;
    unsolvable.open = true;
    reason.focus();
  }

  // A phone's keyboard does not say which key was pressed, so its question mark arrives as text.
  search?.addEventListener("input", () => {
    if (search.value.trim() !== "?") return options.filter();
    clearSearch();
    askWhy();
  });

  function actionOf({ key, code, target, ctrlKey, metaKey, altKey, shiftKey }) {
    const name = key.toLowerCase(), typing = (target === search || target === reason) && target.value.trim() !== "";
    if (ctrlKey || metaKey) {
      const isZ = name === "z" || (code === "KeyZ" && !/^[a-z]$/.test(name)); // Also on a Cyrillic keyboard.
      return isZ && !shiftKey && !altKey && !typing ? () => one("#undo")?.click() : null;
    }
    if (altKey || answers.hidden) return null;
    if (target === reason) {
      return { Enter: () => one("button", unsolvable).click(), Escape: () => (unsolvable.open = false) }[key];
    }
    if (!typing) {
      if (key === "?") return askWhy;
      const shortcuts = (control) => control.ariaKeyShortcuts.toLowerCase().split(" ");
      const control = all("[aria-keyshortcuts]", answers).find((each) => shortcuts(each).includes(name));
      if (control) return () => control.click();
    }
    const steps = typing ? { ArrowDown: 1, ArrowUp: -1 } : answers.matches(".ordered") && { ArrowRight: 1, ArrowLeft: -1 };
    if (steps[key]) return () => options.move(steps[key]);
    if (key === "Enter" && !target.matches("button, a, summary")) {
      return () => (options.highlighted() ?? (typing ? null : save))?.click();
    }
    if (key.length === 1 && code !== "Space") search?.focus();
    return null;
  }

  document.addEventListener("keydown", (event) => {
    const action = event.isComposing || !event.key ? null : actionOf(event);
    if (action || (event.repeat && event.target.matches("button"))) event.preventDefault();
    const movesOnly = event.key?.startsWith("Arrow") && !answers.querySelector('[aria-keyshortcuts*="Arrow"]');
    if (action && (!event.repeat || movesOnly)) action();
  });
}
