// Knows which turn is being read, and marks the words that a search found.

const MOST_MARKS = 500;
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

function reveal(element) {
  if (element.matches("details")) element.open = true;
  scrollBy(0, element.getBoundingClientRect().top - readingLine());
  element.focus({ preventScroll: true });
}

function markCurrentTurn() {
  const contents = main.querySelector(".contents ol");
  if (!contents) return;
  const id = currentTurn()?.id;
  const before = contents.querySelector("[aria-current]");
  const link = id && contents.querySelector(`[data-turn="${CSS.escape(id)}"]`);
  if (link === before) return;
  before?.removeAttribute("aria-current");
  if (!link) return;
  link.ariaCurrent = "true";
  const top = link.offsetTop - contents.scrollTop;
  if (top < 0 || top > contents.clientHeight - 60) contents.scrollTop += top - contents.clientHeight / 3;
}

addEventListener("scroll", markCurrentTurn, { passive: true });

/** Ranges change no HTML, so the words can be anything. */
function markWords() {
  const words = (new URLSearchParams(location.search).get("mark") ?? "").split(" ").filter(Boolean);
  const target = main.querySelector("[data-target]");
  marks = [];
  const walker = target && words.length && document.createTreeWalker(target, NodeFilter.SHOW_TEXT);
  while (walker && marks.length < MOST_MARKS && walker.nextNode()) {
    marks.push(...rangesIn(walker.currentNode, words));
  }
  CSS.highlights?.set("found", new Highlight(...marks));
}

function rangesIn(node, words) {
  const ranges = [];
  for (const word of words) {
    for (let at = node.data.indexOf(word); at >= 0; at = node.data.indexOf(word, at + word.length)) {
      const range = new Range();
      range.setStart(node, at);
      range.setEnd(node, at + word.length);
      ranges.push(range);
    }
  }
  return ranges.sort((a, b) => a.startOffset - b.startOffset).slice(0, MOST_MARKS);
}

function stepThroughMarks(step) {
  if (!marks.length) return;
  markNumber = (markNumber + step + marks.length) % marks.length;
  const range = marks[markNumber];
  for (let node = range.startContainer.parentElement; node; node = node.parentElement) {
    if (node.matches("details") && !node.firstElementChild.contains(range.startContainer)) node.open = true;
    node.classList.remove("clamped");
  }
  range.startContainer.parentElement.scrollIntoView({ block: "nearest" });
  scrollBy(0, range.getBoundingClientRect().top - innerHeight / 3);
  CSS.highlights?.set("current", new Highlight(range));
}

function toggleWork() {
  const folds = [...(currentTurn() ?? turns()[0])?.querySelectorAll(":scope > details.steps") ?? []];
  const open = folds.some((fold) => !fold.open);
  folds.forEach((fold) => (fold.open = open));
}
