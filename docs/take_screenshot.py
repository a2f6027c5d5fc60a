"""Retakes docs/page.png on the sample history. It needs Chromium and the `dev` extra."""

import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.browser import chromium

PICTURE = Path(__file__).with_name("page.png")
DEMO = [sys.executable, "-m", "recallctl", "demo", "--ui", "--no-browser"]


def take(link: str) -> None:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 920, "height": 560})
        page.goto(link)
        page.get_by_label("Search history").fill("where should retries live?")
        expect(page.locator(".superseded")).to_be_visible(timeout=30_000)
        page.screenshot(path=PICTURE, full_page=True)


def main() -> None:
    with subprocess.Popen(DEMO, stdout=subprocess.PIPE, text=True) as demo:
        try:
            assert demo.stdout
            take(demo.stdout.readline().strip())
        finally:
            demo.terminate()


if __name__ == "__main__":
    main()
