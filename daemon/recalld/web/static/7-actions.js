// Search as you type, forms and buttons.

const TYPING_PAUSE_MS = 90;
let typingTimer;

function queryOf(form) {
  const hasDates = form.elements.when?.value === "dates";
  const isUsed = ([name, value]) => value && (hasDates || !["from", "to"].includes(name));
  const query = new URLSearchParams([...new FormData(form)].filter(isUsed)).toString();
  return query && `?${query}`;
}

async function showResults() {
  const results = document.getElementById("results");
  const reply = await fetchLatest(results, `${ROOT}parts/results${location.search}`);
  if (!reply) return;
  const focused = results.contains(document.activeElement) && document.activeElement.href;
  results.replaceChildren(reply.nodes);
  const items = [...results.querySelectorAll("[data-item]")];
  if (focused) (items.find((item) => item.href === focused) ?? items[0])?.focus({ preventScroll: true });
  results.dataset.shown = "";
  document.getElementById("announcer")?.replaceChildren(results.querySelector(".tally, h1, h2").textContent);
  poll();
}

function searchFor(query, pause) {
  const results = document.getElementById("results");
  history.replaceState(history.state, "", ROOT + query);
  latest.get(results)?.abort(); // its reply is stale from this key on, not from the next request
  delete results.dataset.shown;
  clearTimeout(typingTimer);
  if (!pause) return showResults();
  typingTimer = setTimeout(() => results.isConnected && showResults(), pause);
}

document.addEventListener("input", ({ target }) => {
  if (target.form?.matches(".search")) searchFor(queryOf(target.form), TYPING_PAUSE_MS);
});

document.addEventListener("change", async ({ target }) => {
  if (!target.matches("select[data-apply]")) return;
  await go(target.form.getAttribute("action") + queryOf(target.form));
  main.querySelector("select[data-apply]")?.focus();
});

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.getAttribute("method") === "post") return post(form, event.submitter);
  if (!form.matches(".search")) return go((form.getAttribute("action") ?? ROOT) + queryOf(form));
  await searchFor(queryOf(form));
  main.querySelector("[data-item]")?.focus();
});

/** The reply takes the place of the nearest `data-outcome`. After a failure all stays as typed. */
async function post(form, button) {
  const place = form.closest("[data-outcome]");
  if (place.hasAttribute("aria-busy")) return;
  if (button?.dataset.confirm) return askAgain(button);
  place.setAttribute("aria-busy", "true");
  const body = new URLSearchParams(new FormData(form, button));
  const { ok, nodes } = await fetchNodes(form.getAttribute("action"), { method: "POST", body });
  place.removeAttribute("aria-busy");
  if (!ok) return toastFailure(nodes);
  kept.clear(); // they may show what has just been changed, or forgotten
  const outcome = nodes.firstElementChild;
  place.replaceWith(nodes);
  outcome.focus({ preventScroll: true });
  recount(place.dataset.status, -1);
  recount(outcome.dataset.status, 1);
}

// The second half of a double click, or a key that is held, must not answer what the first asked.
function refuseRepeat(event) {
  const isRepeat = event.detail > 1 || (event.repeat && event.key === "Enter");
  if (isRepeat && event.target.closest("form[method=post] button")) event.preventDefault();
}

document.addEventListener("click", refuseRepeat);
document.addEventListener("keydown", refuseRepeat);

function askAgain(button) {
  const { textContent, className, dataset: { confirm } } = button;
  delete button.dataset.confirm;
  Object.assign(button, { textContent: confirm, className: "destroy" }).focus();
  button.onblur = () => (Object.assign(button, { textContent, className }).dataset.confirm = confirm);
}

function recount(status, step) {
  const count = main.querySelector(`[data-count="${status}"]`);
  if (count) count.textContent = Number(count.textContent) + step;
}

const actions = {
  skip: () => main.focus(),
  contents: toggleContents,
  retry: () => showView(),
  unclamp: (button) => button.parentElement.classList.remove("clamped"),
  edit(button) {
    const card = button.closest("[data-outcome]");
    const field = card.querySelector("textarea");
    field.value = field.defaultValue;
    (card.classList.toggle("editing") ? field : card).focus();
  },
  help() {
    const dialog = document.getElementById("help");
    dialog.open ? dialog.close() : dialog.showModal();
  },
  theme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (document.documentElement.dataset.theme || system) === "dark" ? "light" : "dark";
    document.documentElement.dataset.theme = stored("theme", next === system ? "" : next);
  },
  async more(button) {
    const query = new URLSearchParams(location.search);
    const seen = main.querySelectorAll("[data-item]").length;
    query.set("limit", button.value);
    await searchFor(`?${query}`);
    main.querySelectorAll("[data-item]")[seen]?.focus({ preventScroll: true });
  },
  async copy(button) {
    const done = navigator.clipboard.writeText(button.value);
    toast(await done.then(() => `Copied: ${button.value}`, () => `Copy this by hand: ${button.value}`));
  },
  // A plain link would not carry the credential.
  async download(button) {
    const response = await request(button.value).catch(() => null);
    if (!response?.ok) return toastFailure(response ? (await nodesOf(response)).nodes : notice("unreachable"));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await response.blob());
    link.download = decodeURIComponent(response.headers.get("content-disposition").split("''")[1]);
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  },
};

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-do]");
  if (button) actions[button.dataset.do](button);
});
