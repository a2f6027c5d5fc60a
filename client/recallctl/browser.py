"""Hands a sign-in link to the user, and to their browser."""

from __future__ import annotations

import os
import sys
import webbrowser
from typing import TYPE_CHECKING

from recallctl.terminal import print_json

if TYPE_CHECKING:
    from recallctl.wire import Json


def offer_link(link: Json, as_json: bool, with_browser: bool) -> None:
    if as_json:
        print_json(link)
    else:
        print(link["url"])
    sys.stdout.flush()
    if with_browser and _has_browser() and webbrowser.open(link["url"]):
        return
    start = "No browser could be opened. " if with_browser else ""
    minutes = link["seconds"] // 60
    print(f"{start}Open this link within {minutes} minutes; it works once.", file=sys.stderr)


def _has_browser() -> bool:
    """Without a screen, Python would spend the link on a text browser, which cannot use it."""
    return sys.platform == "darwin" or any(
        os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    )
