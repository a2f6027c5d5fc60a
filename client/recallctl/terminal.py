"""Prints for people. On the start-up path of `query`, so it does without rich."""

from __future__ import annotations

import json
import os
import sys

from recallctl.protocol.text import plural, safe, size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from recallctl.types.base import Reply

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}


def is_interactive() -> bool:
    return sys.stdout.isatty()


def width() -> int:
    try:
        return max(40, os.get_terminal_size().columns or 100)
    except OSError:
        return 100


def styled(text: str, *styles: str) -> str:
    """Return `text` made safe and, on a terminal that wants it, in colour."""
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    if not text or not styles or is_plain or not is_interactive():
        return safe(text)
    return f"\x1b[{';'.join(_STYLES[style] for style in styles)}m{safe(text)}\x1b[0m"


def print_json(value: object) -> None:
    if is_interactive():
        print(safe(json.dumps(value, ensure_ascii=False, indent=2, default=_as_json)))
    else:
        print(json.dumps(value, default=_as_json))


def _as_json(reply: Reply) -> object:
    from recallctl.types.base import as_json  # `query` has no typed reply, and need not load it

    return as_json(reply)


def remarks(notes: list[str], pending: int) -> list[str]:
    """Return what is said before a reply."""
    return [*notes, f"Still indexing: {size(pending)} is not searchable yet."] if pending else notes


def note_lines(notes: list[str], pending: int) -> list[str]:
    return [styled(note, "yellow") for note in remarks(notes, pending)]


def print_notes(notes: list[str], pending: int) -> None:
    for line in note_lines(notes, pending):
        print(line)


def searched(sessions: int, scope: str) -> str:
    scopes = {"this": "this session", "project": "this project", "all": "all projects"}
    return f"{plural(sessions, 'session')} ({scopes[scope]})"


def origin_tags(agent: str, subagent: str | None, purged: bool) -> list[str]:
    """Name what sets a hit or a session apart. Claude Code goes without saying."""
    tags = {agent: agent != "claude", "subagent": subagent, "purged": purged}
    return [tag for tag, applies in tags.items() if applies]
