// Gives every view a URL, and brings it back as it was left.

const KEPT_VIEWS = 8;
const POLL_MS = 1000;
const kept = new Map(); // by history entry
let entry;

function here() {
  return location.pathname + location.search;
}

function keepView() {
  savePlace();
  const view = main.firstElementChild;
  kept.delete(entry);
  if (!view.matches(".view") || main.hasAttribute("aria-busy")) return;
  // Turns above may be loaded before it is next seen, so its place is measured from one in sight.
  const turn = currentTurn();
  const top = (turn ?? view).getBoundingClientRect().top;
  kept.set(entry, { view, turn: turn?.id, top, focus: document.activeElement });
  if (kept.size > KEPT_VIEWS) kept.delete(kept.keys().next().value);
}

function enter(url, how = "pushState", known = undefined) {
  entry = known ?? Math.random();
  history[how]({ entry }, "", url);
}

async function go(url) {
  if (main.querySelector(".contents.open")) closeContents();
  keepView();
  enter(url, url === here() ? "replaceState" : "pushState");
  const id = location.pathname === `${ROOT}session` && new URLSearchParams(location.search).get("id");
  const turn = id && document.getElementById(id);
  if (!turn) return showView(null);
  dropPendingView();
  reveal(turn);
}

function dropPendingView() {
  latest.get(main)?.abort();
  main.removeAttribute("aria-busy");
}

async function showView(place = savedPlace()) {
  const reply = await fetchLatest(main, here());
  if (!reply) return;
  present(reply.nodes);
  scrollTo(0, 0);
  if (place && document.getElementById(place.turn)) return returnTo(place);
  savePlaceSoon();
  const target = main.querySelector("[data-target]");
  if (target) return revealMatch(target);
  main.querySelectorAll(".contents [aria-current]").forEach(keepInList);
  const field = main.querySelector("[data-focus]");
  (field ?? main).focus({ preventScroll: true });
  field?.setSelectionRange(field.value.length, field.value.length);
}

function present(nodes) {
  main.replaceChildren(nodes);
  const title = main.firstElementChild.dataset.title;
  document.title = title ? `${title} · recall` : "recall";
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.pathname === location.pathname ? "page" : null;
  }
  watchParts();
}

/** Draw the view again in place, as while the index is being built. */
async function refreshView() {
  const asked = entry;
  const reply = await fetchNodes(here());
  if (asked !== entry) return;
  const focused = document.activeElement.getAttribute("href");
  // What is slow to work out is asked for again only once the view has settled.
  const slow = reply.nodes.querySelector("[data-poll]") && main.querySelector("[data-keep]");
  if (slow) reply.nodes.getElementById(slow.id)?.replaceWith(slow);
  present(reply.nodes);
  [...main.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
}

history.scrollRestoration = "manual";

addEventListener("popstate", () => {
  keepView();
  entry = history.state?.entry ?? Math.random();
  const left = kept.get(entry);
  if (!left) return showView();
  dropPendingView();
  present(left.view);
  left.focus.focus({ preventScroll: true });
  scrollBy(0, (document.getElementById(left.turn) ?? left.view).getBoundingClientRect().top - left.top);
});

// Another tab has signed in.
addEventListener("storage", (event) => {
  if (event.key !== "credential") return;
  credential = event.newValue;
  if (!main.querySelector(".state[role=alert]")) return;
  savePlace();
  showView();
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/ui/']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
});
