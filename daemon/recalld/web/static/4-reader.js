// Knows which turn is being read, and marks the words that a search found.

const MOST_MARKS = 500;
const NEAR_PX = 120; // marked words this close are seen together
let marked;
let marks = [];
let markNumber = -1;

function readingLine() {
  return document.querySelector(".bar").offsetHeight + 16;
}

function turns() {
  return [...main.querySelectorAll(".turn")];
}

function currentTurn() {
  const all = turns();
  const line = readingLine() + 8;
  let [low, high] = [0, all.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (all[middle].getBoundingClientRect().top <= line) low = middle + 1;
    else high = middle;
  }
  return all[low - 1];
}

/** On a narrow screen, the contents cover the session while they are open. */
function toggleContents() {
  const contents = main.querySelector(".contents");
  if (!contents) return;
  const isCovering = contents.matches(".open") && getComputedStyle(contents).position === "fixed";
  if (isCovering || contents.contains(document.activeElement)) return closeContents();
  contents.classList.add("open");
  const link = contents.querySelector("[aria-current]") ?? contents.querySelector("[data-turn]");
  link.focus({ preventScroll: true });
  keepInList(link);
}

function closeContents() {
  main.querySelector(".contents.open")?.classList.remove("open");
  (currentTurn() ?? main).focus({ preventScroll: true });
}

function reveal(element) {
  if (element.matches("details")) element.open = true;
  scrollBy(0, element.getBoundingClientRect().top - readingLine());
  (element.querySelector(":scope:is(details) > summary") ?? element).focus({ preventScroll: true });
}

/** Go to a turn, and on to the words that a search found in it, if they are out of sight. */
async function revealMatch(target) {
  reveal(target);
  await unfold(target);
  const block = target.isConnected && target.querySelector("[data-match]");
  const found = block ? marks.filter((range) => block.contains(range.startContainer)) : [];
  if (!found.length) return;
  const tops = found.map((range) => range.getBoundingClientRect().top);
  const wordsFrom = (top) => new Set(found.filter((_, n) => tops[n] >= top && tops[n] < top + NEAR_PX).map(String)).size;
  const counts = tops.map(wordsFrom);
  const best = found[counts.indexOf(Math.max(...counts))];
  markNumber = marks.indexOf(best);
  uncover(best);
  if (best.getBoundingClientRect().top > innerHeight - NEAR_PX) scrollToMark(best);
}

function markCurrentTurn() {
  const contents = main.querySelector(".contents ol");
  if (!contents || !turns().length) return;
  const id = currentTurn()?.id;
  const before = contents.querySelector("[aria-current]");
  const link = id && contents.querySelector(`[data-turn="${CSS.escape(id)}"]`);
  if (link === before) return;
  before?.removeAttribute("aria-current");
  if (!link) return;
  link.ariaCurrent = "true";
  keepInList(link);
}

function keepInList(link) {
  const list = link.closest("ol");
  const top = link.offsetTop - list.scrollTop;
  if (top < 0 || top > list.clientHeight - 60) list.scrollTop += top - list.clientHeight / 3;
}

addEventListener("scroll", markCurrentTurn, { passive: true });

/** Ranges change no HTML, so the words can be anything. */
function markWords() {
  const words = (new URLSearchParams(location.search).get("mark") ?? "").split(" ").filter(Boolean);
  const target = main.querySelector("[data-target]");
  marks = [];
  if (target !== marked) [marked, markNumber] = [target, -1];
  if (target && words.length) {
    const text = target.textContent;
    const pattern = new RegExp(words.map((word) => patternOf(word, text)).join("|"), "g");
    const walker = document.createTreeWalker(target, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const isWanted = marks.length < MOST_MARKS || walker.currentNode.parentElement.closest("[data-match]");
      if (isWanted && marks.length < 2 * MOST_MARKS) marks.push(...rangesIn(walker.currentNode, pattern));
    }
  }
  CSS.highlights?.set("found", new Highlight(...marks));
}

/** The same rule as in a hit's excerpts: whole words, unless there are none. */
function patternOf(word, text) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const whole = `(?<![A-Za-z])${literal}(?![A-Za-z])`;
  return new RegExp(whole).test(text) ? whole : literal;
}

function rangesIn(node, pattern) {
  return [...node.data.matchAll(pattern)].slice(0, MOST_MARKS).map((match) => {
    const range = new Range();
    range.setStart(node, match.index);
    range.setEnd(node, match.index + match[0].length);
    return range;
  });
}

async function stepThroughMarks(step) {
  // In a long turn, the next one may lie in what has not been fetched yet.
  while (step > 0 && markNumber + 1 >= marks.length && location.search.includes("mark=")) {
    const rest = main.querySelector("[data-target] .awaited");
    if (!rest) break;
    await load(rest);
  }
  if (!marks.length) return;
  markNumber = (markNumber + step + marks.length) % marks.length;
  const range = marks[markNumber];
  uncover(range);
  scrollToMark(range);
  CSS.highlights?.set("current", new Highlight(range));
}

/** Open whatever hides it, and scroll any box that it lies in. */
function uncover(range) {
  for (let node = range.startContainer.parentElement; node; node = node.parentElement) {
    if (node.matches("details") && !node.firstElementChild.contains(range.startContainer)) node.open = true;
    node.classList.remove("clamped");
  }
  const box = range.startContainer.parentElement.closest("pre, table");
  if (!box) return;
  const [mark, edges] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
  if (mark.top < edges.top || mark.bottom > edges.bottom) box.scrollTop += mark.top - edges.top - edges.height / 3;
  if (mark.left < edges.left || mark.right > edges.right) box.scrollLeft += mark.left - edges.left - edges.width / 3;
}

function scrollToMark(range) {
  scrollBy(0, range.getBoundingClientRect().top - innerHeight / 3);
}

function toggleWork() {
  const folds = [...(currentTurn() ?? turns()[0])?.querySelectorAll(":scope > details.steps") ?? []];
  const open = folds.some((fold) => !fold.open);
  folds.forEach((fold) => (fold.open = open));
}
