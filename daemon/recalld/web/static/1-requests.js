// The files of this folder are joined in order into one module. This one talks to the daemon.

const ROOT = "/ui/";
const main = document.querySelector("main");
// The daemon's templates are the only source of HTML; the browser refuses any other string.
const views = window.trustedTypes?.createPolicy("views", { createHTML: (html) => html });

// Unlike a cookie, this storage belongs to one port, and the browser never sends it by itself.
function stored(name, value, storage = "localStorage") {
  try {
    if (value !== undefined) window[storage].setItem(name, value);
    return window[storage].getItem(name);
  } catch {
    return value ?? null; // storage is blocked: the tab stays signed in until it is reloaded
  }
}

const granted = document.querySelector("meta[name=credential]");
const formerCredential = granted.content && stored("credential");
let credential = stored("credential", granted.content || undefined);
granted.remove();

function request(url, options = {}, bearer = credential) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "";
  const headers = { Authorization: `Bearer ${bearer}`, "X-Time-Zone": zone };
  return fetch(url, { ...options, headers, credentials: "omit" });
}

function notice(name) {
  return document.getElementById(name).content.cloneNode(true);
}

/** Resolve to the reply's nodes, or to a notice that says what to do. It never rejects. */
async function fetchNodes(url, options) {
  try {
    return await nodesOf(await request(url, options));
  } catch {
    return { ok: false, nodes: notice("unreachable") };
  }
}

async function nodesOf(response) {
  if (response.status === 401) return { ok: false, nodes: notice("signed-out") };
  if (!response.headers.get("content-type").startsWith("text/html")) {
    const nodes = notice("failed");
    nodes.querySelector(".cause").textContent = (await response.json()).error.message;
    return { ok: false, nodes };
  }
  const template = document.createElement("template");
  const html = await response.text();
  template.innerHTML = views ? views.createHTML(html) : html;
  return { ok: response.ok, nodes: template.content };
}

const latest = new WeakMap();

/** Like `fetchNodes`, but resolve to null if `owner` has asked for something newer meanwhile. */
async function fetchLatest(owner, url) {
  latest.get(owner)?.abort();
  const asking = new AbortController();
  latest.set(owner, asking);
  owner.setAttribute("aria-busy", "true");
  const reply = await fetchNodes(url, { signal: asking.signal });
  if (asking.signal.aborted) return null;
  owner.removeAttribute("aria-busy");
  return reply;
}

let toastTimer;

function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), 6000);
}

function toastFailure(nodes) {
  toast([...nodes.querySelectorAll("h1, p, pre")].map((node) => node.textContent).join(" · "));
}
