"""Cuts a passage into the plain sentences that a sentence model reads best."""

import re

from recalld.index.passages import split

PIECE_CHARS = 320
SHORTEST_PIECE = 20

_NOT_PROSE = re.compile(
    r"(?s)```\w*\n(?:(?!```\w).)*?\n[ \t]*```"  # code
    r"|https?://\S+|(?<=\])\([^)\s]*\)"  # links
    r"|(?<![\w.~-])[\w.~-]*(?:/[\w.@-]+)+/"  # the folders of a path
)
_MARKUP = re.compile(r"[\s*`#|\[\]\u2500-\u257f]+|[-=]{2,}")


def pieces(passage: str) -> list[str]:
    cut = split(_NOT_PROSE.sub(" ", passage), PIECE_CHARS)
    plain = (" ".join(_MARKUP.sub(" ", piece).split()) for piece in cut)
    return [piece for piece in plain if len(piece) >= SHORTEST_PIECE]
