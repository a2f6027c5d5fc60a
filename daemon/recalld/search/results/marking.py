"""Finds where a query matches in a text, to cut excerpts around and to highlight."""

from collections.abc import Collection, Iterator
from itertools import filterfalse
from typing import Protocol

from recalld.language.terms import WORD, index_terms, is_unspaced, spaced, word_terms

Mark = tuple[int, str]  # a position, and the text that matched there

_SYMBOL_TERMS = {name: index_terms(name) for name in ("c++", "C++", "g++", "c#", "C#", "f#", "F#")}


class Marker(Protocol):
    def __call__(self, text: str) -> list[Mark]: ...


class TermMarker:
    def __init__(self, terms: Collection[str]) -> None:
        self._literals = [term for term in terms if is_unspaced(term)]
        self._terms = frozenset(terms).difference(self._literals)
        self._literals += [name for name, term in _SYMBOL_TERMS.items() if term in terms]
        # A stem starts its words, but for its last letter: "retri" stands for "retry".
        self._starts = {term[: max(2, len(term) - 1)].encode() for term in self._terms}
        # The hits of one query share most of their tokens, so each is judged once.
        self._judged: set[bytes] = set()
        self._matching: dict[bytes, list[str]] = {}

    def __call__(self, text: str) -> list[Mark]:
        return sorted((at, word) for word in self.words_in(text) for at in _find_all(text, word))

    def words_in(self, text: str) -> list[str]:
        """Return each word that matches once, in order."""
        tokens = set(spaced(text).split())
        for token in self._suspects(tokens - self._judged):
            words = WORD.findall(token.decode())
            if matching := [word for word in words if not self._terms.isdisjoint(word_terms(word))]:
                self._matching[token] = matching
        self._judged |= tokens
        found = {word for token in tokens & self._matching.keys() for word in self._matching[token]}
        found.update(filter(text.__contains__, self._literals))
        return sorted(sorted(found), key=text.find)

    def _suspects(self, tokens: set[bytes]) -> set[bytes]:
        """Return the tokens that may match; stemming them all would take several times as long."""
        listed = list(tokens)
        # Without underscores, as a joined name matches its spelling with them.
        folded = b" ".join(listed).lower().replace(b"_", b"")
        suspects = set() if folded.isascii() else set(filterfalse(bytes.isascii, listed))
        for start in self._starts:
            number = 0
            for before in folded.split(start)[:-1]:
                number += before.count(b" ")
                suspects.add(listed[number])
        return suspects


class LiteralMarker:
    def __init__(self, literal: str) -> None:
        self._literal = literal

    def __call__(self, text: str) -> list[Mark]:
        return [(at, self._literal) for at in _find_all(text, self._literal)]


def _find_all(text: str, piece: str) -> Iterator[int]:
    at = text.find(piece)
    while at >= 0:
        yield at
        at = text.find(piece, at + len(piece))


def marked_words(text: str, mark: Marker) -> list[str]:
    if isinstance(mark, TermMarker):  # it can spare finding every place
        return mark.words_in(text)
    return list(dict.fromkeys(word for _, word in mark(text)))
