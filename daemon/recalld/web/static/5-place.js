// Remembers where a session is being read, and returns there after a reload or a new sign-in.

const PLACE_PAUSE_MS = 150;
let placeTimer;
let returns = 0; // in progress; the page is then on its way, and not at a place of its own

/** All that changes a turn's height, in order: folds, long messages, and parts still to come. */
function jointsOf(turn) {
  const all = turn.querySelectorAll("details, .said:has(> [data-do=unclamp]), .awaited");
  return [...all].filter((joint) => !joint.parentElement.closest("details:not([open])"));
}

function currentPlace() {
  const turn = currentTurn();
  if (!turn) return null;
  const open = jointsOf(turn)
    .filter((joint) => !joint.matches(".awaited") && joint.getBoundingClientRect().top < innerHeight)
    .map((joint) => joint.open ?? !joint.matches(".clamped"));
  return { turn: turn.id, top: turn.getBoundingClientRect().top, open };
}

/** The tab's own storage serves a reload, and the browser's serves a new sign-in. */
function savePlace() {
  if (returns || main.querySelector(":scope > :not(.view)") || main.hasAttribute("aria-busy")) return;
  const place = JSON.stringify(currentPlace());
  stored(`place ${entry}`, place, "sessionStorage");
  stored("place", place);
}

function savedPlace() {
  return JSON.parse(stored(`place ${entry}`, undefined, "sessionStorage"));
}

async function returnTo({ turn: id, top, open }) {
  const asked = entry;
  const turn = () => (asked === entry ? document.getElementById(id) : null);
  const scroll = () => turn() && scrollBy(0, turn().getBoundingClientRect().top - top);
  returns++;
  try {
    scroll();
    if (turn()?.matches(".stub")) await load(turn().parentElement);
    for (let number = 0; turn() && number < open.length; ) {
      const joint = jointsOf(turn())[number];
      if (!joint) break;
      if (joint.matches(".awaited")) await load(joint);
      else await setOpen(joint, open[number++]);
    }
    // What follows may be needed to make the page long enough, or be the very part that was read.
    for (let rest; (rest = turn()?.querySelector(".awaited")); await load(rest)) {
      if (rest.getBoundingClientRect().top - turn().getBoundingClientRect().top > innerHeight - top) break;
    }
    scroll();
    turn()?.focus({ preventScroll: true });
  } finally {
    returns--;
  }
}

async function setOpen(joint, isOpen) {
  if (!joint.matches("details")) return joint.classList.toggle("clamped", !isOpen);
  joint.open = isOpen;
  await unfold(joint);
}

function savePlaceSoon() {
  clearTimeout(placeTimer);
  placeTimer = setTimeout(savePlace, PLACE_PAUSE_MS);
}

addEventListener("scroll", savePlaceSoon, { passive: true });
addEventListener("pagehide", savePlace);
