// Adds what a running session writes, without disturbing what is being read.

const GROWTH_MS = 2000;

/** Ask only how big the session is, until that changes. */
async function followGrowth() {
  const view = main.querySelector("[data-size]");
  if (view && !document.hidden) {
    const { ok, nodes } = await fetchNodes(view.dataset.sizeAt);
    if (ok && nodes.textContent.trim() !== view.dataset.size) await grow(view);
  }
  setTimeout(followGrowth, GROWTH_MS);
}

async function grow(view) {
  const last = [...view.querySelectorAll(".turn")].at(-1);
  const query = new URLSearchParams({ id: last.id, blocks: last.children.length });
  const { ok, nodes } = await fetchNodes(`${ROOT}session?${query}`);
  const fresh = ok && nodes.getElementById(last.id);
  if (!fresh || !last.isConnected) return;
  inPlace(view, () => {
    view.dataset.size = nodes.firstElementChild.dataset.size;
    view.querySelector("header .facts").replaceWith(nodes.querySelector("header .facts"));
    const contents = view.querySelector(".contents ol");
    contents.append(...[...nodes.querySelectorAll(".contents li")].slice(contents.children.length));
    while (fresh.nextElementSibling) view.querySelector("article").append(fresh.nextElementSibling);
    if (!last.matches(".stub")) update(last, fresh);
    view.querySelectorAll("[data-load]").forEach((part) => nearness.observe(part));
  });
  markWords();
  const snapshot = view.querySelector(".snapshot:not(.awaited)");
  const reply = snapshot && (await fetchNodes(nodes.querySelector(".snapshot").dataset.load));
  if (reply?.ok) inPlace(snapshot, () => snapshot.replaceWith(reply.nodes));
}

/** Blocks that are as they were stay, and so do their open folds and the selection. */
function update(turn, fresh) {
  const gist = (block) => block.querySelector(":scope > summary")?.outerHTML ?? block.textContent;
  const shown = [...turn.children];
  [...fresh.children].forEach((block, number) => {
    const old = shown[number];
    if (!old) return turn.append(block);
    if (gist(old) === gist(block) && !old.matches(".awaited")) return;
    const folds = (one) => [one, ...one.querySelectorAll(":scope > details")];
    folds(block).forEach((fold, place) => folds(old)[place]?.open && (fold.open = true));
    old.replaceWith(block);
  });
}
