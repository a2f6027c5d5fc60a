"""Times how a 3,000-message session opens and scrolls in Chromium.

python bench/page.py
"""

import random
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import Spread
from playwright.sync_api import Page
from scratch import recallctl, scratch_home

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.browser import chromium
from support.transcripts import Claude, Session

MESSAGES = 3000
RUNS = 7
SHAPES = {"500 turns": 500, "50 turns": 50, "1 turn": 1}
WORDS = "retry order cache invoice token parser queue schema branch worker index render lock"

# From the start of navigation to the frame after the one that first holds the text.
NOTE_OPENING = """new MutationObserver((_, observer) => {
    if (!document.querySelector(".turn:not(.stub) .prose")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => (window.openedAt = performance.now())));
}).observe(document, {childList: true, subtree: true})"""
# 50 pixels a frame is more than three screens a second.
SCROLL = """async () => {
    const frames = [];
    let last = await new Promise(requestAnimationFrame), waiting = 0;
    while (frames.length < 600) {
        scrollBy(0, 50);
        const now = await new Promise(requestAnimationFrame);
        frames.push((now - last) / 1000);
        last = now;
        const middle = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
        waiting += !!middle.closest(".stub, .awaited");
    }
    return [frames, waiting];
}"""


def write_session(claude: Claude, turns: int) -> tuple[Session, str]:
    """Return it with its middle turn. A round is a command, an edit, their results and a reply."""
    chance, session, openings = random.Random(turns), claude.session(), []

    def words(count: int) -> str:
        return " ".join(chance.choices(WORDS.split(), k=count))

    def code(lines: int) -> str:
        return "\n".join(f"    {words(1)} = load({n}, '{words(4)}')" for n in range(lines))

    for _ in range(turns):
        openings.append(session.user(words(30)))
        left = MESSAGES // turns - 1
        while left > 0:
            session.run(f"pytest -k {words(1)}", code(90))
            session.edit(f"/work/shop/{words(1)}.py", code(5), code(7))
            session.reply(f"**{words(3)}** {words(40)}\n\n- `{words(1)}`\n\n```py\n{code(4)}\n```")
            left -= 5
    return session, openings[turns // 2]


def opening_seconds(page: Page, url: str) -> float:
    page.goto("about:blank")
    page.goto(url)
    while not (opened := page.evaluate("window.openedAt")):
        page.wait_for_timeout(50)
    page.wait_for_load_state("networkidle")
    return opened / 1000


def measure(page: Page, shape: str, url: str, middle: str) -> None:
    for place, address in (("a turn", f"{url}:{middle}"), ("the top", url)):
        first, *rest = (1000 * opening_seconds(page, address) for _ in range(RUNS))
        print(f"{shape}, at {place}: first {first:.0f} ms, then {statistics.median(rest):.0f} ms")
    frames, waiting = page.evaluate(SCROLL)
    print(f"{shape}, frames: {Spread.of(frames)}; {waiting} of {len(frames)} waited for text")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="recall-page-") as root, chromium() as browser:
        claude = Claude(Path(root))
        sessions = {shape: write_session(claude, turns) for shape, turns in SHAPES.items()}
        with scratch_home(claude.root):
            recallctl("status", "--wait")
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.add_init_script(NOTE_OPENING)
            link = recallctl("ui", "--no-browser")["url"]
            page.goto(link, wait_until="networkidle")
            for shape, (session, middle) in sessions.items():
                url = f"{link.partition('sign-in')[0]}session?id={session.id}"
                measure(page, f"{shape}, {session.path.stat().st_size / 1e6:.1f} MB", url, middle)


if __name__ == "__main__":
    main()
