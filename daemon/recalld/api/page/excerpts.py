"""Cuts a hit's excerpts down to a few lines, with the matching words marked."""

import re

from markupsafe import Markup

PIECE_CHARS = 210
_LEAD_CHARS = 50
_GAP = "\n…\n"
_MARKDOWN_SIGNS = re.compile(r"\*\*|`+|^#{1,6} |^[-| :]{4,}$", re.M)


def excerpts(text: str, words: list[str], is_prose: bool = True) -> list[Markup]:
    """Keep the first piece, which is the request, and one or two others that match most."""
    longest_first = sorted(filter(None, words), key=len, reverse=True)
    marks = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
    text = _MARKDOWN_SIGNS.sub("", text) if is_prose else text
    pieces = [" ".join(piece.split()) for piece in text.split(_GAP) if piece.strip()]
    counts = [len(set(marks.findall(piece))) for piece in pieces]
    best = sorted(range(is_prose, len(pieces)), key=lambda n: (counts[n], n), reverse=True)
    kept = [number for number in best[:1] if counts[number]]
    if is_prose and pieces:
        kept = sorted([0, *best[:1], *(n for n in best[1:2] if counts[n] == counts[best[0]])])
    return [_marked(_window(pieces[number], marks), marks) for number in kept]


def _window(text: str, marks: re.Pattern[str]) -> str:
    def words_from(start: int) -> int:
        return len(set(marks.findall(text, start, start + PIECE_CHARS)))

    starts = [0, *(max(0, match.start() - _LEAD_CHARS) for match in marks.finditer(text))]
    if start := max(starts, key=words_from):
        text = "…" + text[text.find(" ", start, start + _LEAD_CHARS) + 1 or start :]
    return text if len(text) <= PIECE_CHARS else text[:PIECE_CHARS].rsplit(" ", 1)[0] + "…"


def _marked(text: str, marks: re.Pattern[str]) -> Markup:
    parts = enumerate(marks.split(text))
    return Markup().join(Markup("<mark>{}</mark>").format(p) if n % 2 else p for n, p in parts)
