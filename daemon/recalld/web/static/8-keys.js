// The keyboard, and the start.

const PLACES = { s: ROOT, o: `${ROOT}overview`, u: `${ROOT}usage`, l: `${ROOT}lessons` };
let lastKey;

function stepThroughItems(step) {
  const all = turns();
  const isInContents = document.activeElement.matches("[data-turn]");
  if (all.length && !isInContents) {
    const current = currentTurn();
    const isPastItsStart = current && current.getBoundingClientRect().top < readingLine() - 8;
    const next = all[all.indexOf(current) + (step < 0 && isPastItsStart ? 0 : step)];
    return next ? reveal(next) : step < 0 && scrollTo(0, 0);
  }
  const items = [...main.querySelectorAll(isInContents ? "[data-turn]" : "[data-item]")];
  const at = items.findIndex((item) => item.contains(document.activeElement));
  const next = items[at + step] ?? (step < 0 && main.querySelector("[data-focus]"));
  if (!next) return;
  next.focus({ preventScroll: true });
  (next.closest("li") ?? next).scrollIntoView({ block: "nearest" });
}

function focusSearch() {
  const box = main.querySelector(".search [name=q]");
  if (!box) return go(ROOT);
  box.focus();
  box.select();
}

const keys = {
  "/": focusSearch,
  "?": actions.help,
  j: () => stepThroughItems(1),
  k: () => stepThroughItems(-1),
  n: () => stepThroughMarks(1),
  N: () => stepThroughMarks(-1),
  o: toggleWork,
  t: toggleContents,
};

function actionFor({ key, target, repeat, shiftKey }) {
  if (key === "Enter" && !shiftKey && target.matches("[role=searchbox]")) return () => target.form.requestSubmit();
  // In a paste of several lines, the arrows move the cursor until it is at the end.
  const isInLines = target.value?.includes("\n") && (key === "ArrowUp" || target.selectionEnd < target.value.length);
  const isInList = target.matches(".search [name=q], #results [data-item], [data-turn]") && !isInLines;
  if (isInList && key === "ArrowDown") return keys.j;
  if (isInList && key === "ArrowUp") return keys.k;
  if (key === "Escape" && target.closest(".contents")) return closeContents;
  if (key === "Escape" && target.closest(".editing")) return () => actions.edit(target);
  if (target.matches("input:not([type=checkbox]), textarea, select")) {
    return key === "Escape" && (() => main.focus({ preventScroll: true }));
  }
  const place = lastKey === "g" && PLACES[key];
  lastKey = key;
  const buttons = target.closest(".lesson:not(.editing)")?.querySelectorAll("button") ?? [];
  const button = !repeat && [...buttons].find((one) => one.getAttribute("aria-keyshortcuts") === key);
  return place ? () => go(place) : button ? () => button.click() : keys[key];
}

document.addEventListener("keydown", (event) => {
  const action = !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing) && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});

/** Return where a session was being read when a restart of the daemon signed this browser out. */
async function interruptedPlace() {
  const place = formerCredential && JSON.parse(stored("place"));
  if (!place) return null;
  const url = `${ROOT}parts/size?${new URLSearchParams({ id: place.turn })}`;
  const [before, now] = await Promise.all([request(url, {}, formerCredential), request(url)]).catch(() => []);
  return before?.status === 401 && now.ok ? place : null;
}

async function start() {
  document.documentElement.dataset.theme = stored("theme") ?? "";
  const isLink = location.pathname === `${ROOT}sign-in`;
  enter(isLink || !location.pathname.startsWith(ROOT) ? ROOT : here(), "replaceState", history.state?.entry);
  const place = await interruptedPlace();
  if (place) enter(`${ROOT}session?${new URLSearchParams({ id: place.turn.split(":")[0] })}`);
  followGrowth();
  await showView(place ?? savedPlace());
  if (isLink && main.querySelector("[data-title='Sign in']")) present(notice("spent-link"));
}

start();
