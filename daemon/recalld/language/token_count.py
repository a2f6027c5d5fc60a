"""Estimates what a text costs a model."""

import math
import re

_PIECE = re.compile(r"(?P<word>[A-Z]?[a-z]{1,14}(?![a-z\d]))|(?P<code>[A-Za-z\d]+)|[^ ]")
CHARS_PER_TOKEN = 3.5
_TOKENS_BY_UTF8_LENGTH = {1: 1, 2: 1, 3: 2, 4: 4}


def count_tokens(text: str) -> int:
    """Count high, for any model: ids, symbols and CJK cost far more than English words."""
    count = 0.0
    for piece in _PIECE.finditer(text):
        if piece["word"]:
            count += math.ceil(len(piece[0]) / 5)
        elif piece["code"]:
            count += math.ceil(len(piece[0]) / 1.4)
        else:
            count += _TOKENS_BY_UTF8_LENGTH[len(piece[0].encode(errors="replace"))]
    return math.ceil(max(count, len(text) / CHARS_PER_TOKEN))
