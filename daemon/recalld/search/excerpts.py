"""Chooses what to quote from a turn: the request, what matched, and how it ended."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from recalld.search import fields
from recalld.search.fixes import Fix
from recalld.search.history import History, StoredPassage, joined
from recalld.search.marking import Marker
from recalld.transcripts.model import Kind

EXCERPT_CHARS = 2000
REQUEST_CHARS = 250
MATCH_CHARS = 700
TOOL_CHARS = 500
SMALLEST_PIECE = 80
GAP = "\n…\n"

_SPACE = re.compile(r"\s")


class Excerpt(NamedTuple):
    text: str
    tool_call: str


def excerpt(
    history: History, turn: int, matching: list[int], mark: Marker, fix: Fix | None = None
) -> Excerpt:
    """Quote a turn, given the ids of the passages that match, best first."""
    prose = history.passages(turn, fields.TEXT)
    matched = history.passages_by_id(matching)
    tools = [p for p in matched[:3] if p.kind not in fields.TEXT]
    tool_call = fix.change if fix else window(tools[0].text, TOOL_CHARS, mark) if tools else ""

    matched_prose = [p for p in matched if p.kind in fields.TEXT]
    wanted = [
        (p._replace(text=fix.cause), MATCH_CHARS)
        for p in prose
        if fix and fix.cause and fix.cause in p.text
    ][:1]
    wanted += [(p, MATCH_CHARS) for p in matched_prose[:1]]
    wanted += [(p, REQUEST_CHARS) for p in prose[:1]]
    wanted += [(p, EXCERPT_CHARS) for p in [*_closing_reply(prose)[:1], *matched_prose[1:]]]
    wanted += [(p, EXCERPT_CHARS) for p in _closing_reply(prose)[1:]]

    pieces: dict[int, str] = {}
    room = EXCERPT_CHARS - len(tool_call)
    for passage, most in wanted:
        if passage.id not in pieces and room >= min(SMALLEST_PIECE, len(passage.text) + len(GAP)):
            pieces[passage.id] = window(passage.text, min(most, room - len(GAP)), mark)
            room -= len(pieces[passage.id]) + len(GAP)
    return Excerpt(GAP.join(pieces[id] for id in sorted(pieces)), tool_call)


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


def _closing_reply(prose: list[StoredPassage]) -> list[StoredPassage]:
    replies = [passage for passage in prose if passage.kind is Kind.REPLY]
    starts = [number for number, passage in enumerate(replies) if passage.part == 0]
    return replies[starts[-1] :] if starts else []
