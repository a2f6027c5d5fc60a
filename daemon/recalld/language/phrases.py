"""Finds many fixed phrases in a text in one pass, in any case and across punctuation."""

import string
from collections.abc import Iterable

from recalld.automaton import finder

_SEPARATORS = (string.punctuation.replace("'", "").replace("_", "") + "\n\t").encode()
_FOLD = bytes.maketrans(
    string.ascii_uppercase.encode() + _SEPARATORS,
    string.ascii_lowercase.encode() + b" " * len(_SEPARATORS),
)


class Phrases:
    """English phrases match whole words, or with a final `*` any ending. Others match anywhere."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._find = finder([_pattern(phrase) for phrase in phrases])

    def found_in(self, folded: bytes) -> set[int]:
        """Return the numbers of the phrases in a text from `fold`."""
        return {number for number, _, _ in self._find(folded)}


def fold(text: str) -> bytes:
    return b" %b " % text.replace("’", "'").encode().translate(_FOLD)


def listed(text: str) -> list[str]:
    """Split a list that is separated by commas."""
    return [" ".join(phrase.split()) for phrase in text.split(",") if phrase.strip()]


def _pattern(phrase: str) -> bytes:
    if not phrase.isascii():
        return phrase.encode()
    return fold(phrase[:-1])[:-1] if phrase.endswith("*") else fold(phrase)
