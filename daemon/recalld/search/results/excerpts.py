"""Cuts excerpts around the places where a text matches."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from recalld.history.view import History, joined
from recalld.search import fields
from recalld.search.results.marking import Marker
from recalld.transcripts.model import Kind

EXCERPT_CHARS = 2000
REQUEST_CHARS = 250
GAP = "\n…\n"

_SPACE = re.compile(r"\s")


class Excerpt(NamedTuple):
    text: str
    tool_call: str


def literal_excerpt(history: History, turn: int, kinds: frozenset[Kind], mark: Marker) -> Excerpt:
    """Quote around a literal text, which may run across passages."""
    tool_call = best_window(joined(history.passages(turn, kinds - fields.TEXT)), 900, mark)
    messages = joined(history.passages(turn, fields.TEXT))
    room = EXCERPT_CHARS - len(tool_call)
    if not messages or mark(messages[0]):
        return Excerpt(window("".join(messages[:1]), room, mark), tool_call)
    request = window(messages[0], REQUEST_CHARS, mark)
    match = best_window(messages[1:], room - len(request) - len(GAP), mark)
    return Excerpt(GAP.join(filter(None, [request, match])), tool_call)


def best_window(texts: Iterable[str], size: int, mark: Marker) -> str:
    """Return a window on the text that matches most; nothing if none does."""
    counted = ((len({word.lower() for _, word in mark(text)}), text) for text in texts)
    count, text = max(counted, key=lambda pair: pair[0], default=(0, ""))
    return window(text, size, mark) if count else ""


def window(text: str, size: int, mark: Marker) -> str:
    """Return at most `size` characters of `text`, from where its matches are densest."""
    if len(text) <= size:
        return text.strip()
    marks = mark(text)[:200]
    lead = size // 5

    def variety(first: int) -> int:
        return len({word.lower() for at, word in marks if 0 <= at - first < size - lead})

    first, word = max(marks, key=lambda found: variety(found[0]), default=(0, ""))
    start = max(0, min(first - min(lead, max(0, size - len(word))), len(text) - size))
    end = start + size
    if start and (gap := _SPACE.search(text, start - 1, min(first, start + 40))):
        start = gap.end()
    if end < len(text) and (space := text.rfind(" ", max(end - 40, first + len(word)), end)) >= 0:
        end = space
    return text[start:end].strip()
