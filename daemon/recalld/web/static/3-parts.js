// Fetches the parts of a view: `data-load` when it comes near, `data-unfold` when it is opened.

const MOST_AT_ONCE = 2;
const near = new Set();
const loads = new WeakMap();
let loadingCount = 0;
let pollTimer;

const nearness = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) {
      near[isIntersecting && !loads.has(target) ? "add" : "delete"](target);
    }
    loadNearest();
  },
  { rootMargin: "300% 0px" },
);

function watchParts() {
  nearness.disconnect();
  near.clear();
  main.querySelectorAll("[data-load]").forEach((part) => nearness.observe(part));
  // Live results that never arrived, or were not asked for yet.
  if (main.querySelector("#results:not([data-shown])")) showResults();
  markWords();
  markCurrentTurn();
  poll();
}

function poll() {
  clearTimeout(pollTimer);
  const part = main.querySelector("[data-poll]");
  if (!part) return;
  const refresh = part.closest("#results") ? showResults : refreshView;
  pollTimer = setTimeout(() => (document.hidden ? poll() : refresh()), POLL_MS);
}

function distance(part) {
  const { top, bottom } = part.getBoundingClientRect();
  return Math.max(0, top - innerHeight, -2 * bottom); // what lies ahead comes first
}

/** Few at a time, so that parts which were scrolled past are never fetched. */
function loadNearest() {
  if (loadingCount >= MOST_AT_ONCE || !near.size) return;
  const part = [...near].reduce((a, b) => (distance(a) <= distance(b) ? a : b));
  load(part);
  loadNearest();
}

/** Resolve when it has been replaced, whoever asked first. */
function load(part) {
  if (!loads.has(part)) loads.set(part, replace(part));
  return loads.get(part);
}

async function replace(part) {
  const url = part.dataset.load;
  near.delete(part);
  nearness.unobserve(part);
  delete part.dataset.load;
  part.setAttribute("aria-busy", "true");
  loadingCount++;
  const { nodes } = await fetchNodes(url);
  loadingCount--;
  inPlace(part, () => fill(nodes, () => part.replaceWith(nodes)));
  loadNearest();
}

function fill(nodes, insert) {
  const inner = nodes.querySelectorAll("[data-load]");
  insert();
  inner.forEach((part) => nearness.observe(part));
  markWords();
}

/** Make a change without moving what is being read, or losing the focus. */
function inPlace(part, change) {
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  const isAbove = part.isConnected && part.getBoundingClientRect().top < readingLine() - 8;
  const anchor = isAbove && anchorNear(part);
  const top = anchor && anchor.getBoundingClientRect().top;
  change();
  const same = anchor && (anchor.isConnected ? anchor : document.getElementById(anchor.id));
  if (same) scrollBy(0, same.getBoundingClientRect().top - top);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  markCurrentTurn();
}

function anchorNear(part) {
  const current = currentTurn();
  if (!current || !part.contains(current)) return current;
  // Scrolling up into turns that are not there yet, one is still looking at the turn below.
  const below = turns().find((turn) => {
    const { top } = turn.getBoundingClientRect();
    return !part.contains(turn) && top > 0 && top < innerHeight;
  });
  return current === document.activeElement ? current : (below ?? current);
}

/** Resolve when the inside of an open fold is there, whoever asked first. */
function unfold(fold) {
  if (fold.open && fold.dataset.unfold) loads.set(fold, fillFold(fold));
  return loads.get(fold);
}

async function fillFold(fold) {
  const url = fold.dataset.unfold;
  delete fold.dataset.unfold;
  const body = fold.querySelector(".body");
  const { ok, nodes } = await fetchLatest(body, url);
  if (!ok) fold.dataset.unfold = url; // opening it again tries again
  fill(nodes, () => body.replaceChildren(nodes));
}

document.addEventListener("toggle", (event) => unfold(event.target), true);
