"""Cuts a hit's excerpts down to a few lines, with the matching words marked."""

import re

from markupsafe import Markup

from recallctl.protocol.text import clipped

PIECE_CHARS = 210
_LEAD_CHARS = 50
_LONGEST_WORD = 20
_GAP = "\n…\n"
_MARKDOWN_SIGNS = re.compile(r"^ *```\w*$|`+|^[-| :]{3,}$", re.M)
# The stars of `2 ** 8` and `src/**/*.py` stay.
_BOLD = re.compile(r"(?<![\w/*])\*\*(?=[^\s/*])|(?<=[^\s/*])\*\*(?![\w/*])")
# On one line, a dot stands for the start of a heading, an item or a cell.
_STRUCTURE = re.compile(r"^ *(?:#{1,6}|[-*]) ", re.M)
_TABLE_ROW = re.compile(r"^\|.*", re.M)
_DOTS = re.compile(r"(?:· )+")
_DOT_AFTER_A_STOP = re.compile(r"(?<=[.:?!] )· ")


def excerpts(text: str, words: list[str], is_prose: bool = True) -> list[Markup]:
    """Keep the first piece, which is the request, and one or two others that match most."""
    longest_first = sorted(filter(None, words), key=len, reverse=True)
    marks = re.compile(f"({'|'.join(_pattern(word, text) for word in longest_first) or '(?!)'})")
    given = text.split(_GAP)
    literal = len(given) > 1 if is_prose else len(given)  # the request is no Markdown either
    lines = [*(" ".join(piece.split()) for piece in given[:literal]), *map(_flat, given[literal:])]
    pieces = list(filter(None, lines))
    counts = [len(set(marks.findall(piece))) for piece in pieces]
    best = sorted(range(is_prose, len(pieces)), key=lambda n: (counts[n], n), reverse=True)
    kept = [number for number in best[:1] if counts[number]]
    if is_prose and pieces:
        kept = sorted([0, *best[:1], *(n for n in best[1:2] if counts[n] == counts[best[0]])])
    return [_marked(_window(pieces[number], marks), marks) for number in kept]


def shortened(text: str, most: int) -> str:
    """Cut between words, and leave no mark or dot hanging."""
    cut = clipped(text, most, _LONGEST_WORD)
    return text if cut == text else cut.rstrip(" .,:;·-…") + "…"


def unbolded(text: str) -> str:
    return _BOLD.sub("", text)


def _pattern(word: str, text: str) -> str:
    """`use` does not mark `user`, unless it occurs only inside words, as exact text may."""
    whole = f"(?<![A-Za-z]){re.escape(word)}(?![A-Za-z])"
    return whole if re.search(whole, text) else re.escape(word)


def _flat(markdown: str) -> str:
    plain = _MARKDOWN_SIGNS.sub("", unbolded(markdown))
    text = _TABLE_ROW.sub(lambda row: row[0].replace("|", " · "), plain)
    line = " ".join(_STRUCTURE.sub(" · ", text).split())
    return _DOT_AFTER_A_STOP.sub("", _DOTS.sub("· ", line)).strip("· ")


def _window(text: str, marks: re.Pattern[str]) -> str:
    def words_from(start: int) -> int:
        return len(set(marks.findall(text, start, start + PIECE_CHARS)))

    starts = [0, *(max(0, match.start() - _LEAD_CHARS) for match in marks.finditer(text))]
    if start := max(starts, key=words_from):
        start = text.find(" ", start, start + _LEAD_CHARS) + 1 or start
        text = "…" + text[start:].removeprefix("· ")
    return shortened(text, PIECE_CHARS)


def _marked(text: str, marks: re.Pattern[str]) -> Markup:
    parts = enumerate(marks.split(text))
    return Markup().join(Markup("<mark>{}</mark>").format(p) if n % 2 else p for n, p in parts)
