"""Finds where a query matches in a text, to cut excerpts around and to highlight."""

from collections.abc import Collection, Iterator
from typing import Protocol

from recalld.index.terms import WORD, index_terms, is_unspaced, word_terms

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
        self._starts = {term[:-1] if len(term) > 3 else term for term in self._terms}

    def __call__(self, text: str) -> list[Mark]:
        marks = {(at, term) for term in self._literals for at in _find_all(text, term)}
        marks.update(
            (at, word)
            for at, word in self._words(text)
            if not self._terms.isdisjoint(word_terms(word))
        )
        if not marks and not self._terms.isdisjoint(index_terms(text).split()):
            return [
                (word.start(), word[0])
                for word in WORD.finditer(text)
                if not self._terms.isdisjoint(word_terms(word[0]))
            ]
        return sorted(marks)

    def _words(self, text: str) -> Iterator[Mark]:
        """Yield the words that may match; looking at every word would take ten times as long."""
        lowered = (
            text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()
        )
        for start in self._starts:
            for at in _find_all(lowered, start):
                first = at
                while (
                    first
                    and at - first < 80
                    and (lowered[first - 1].isalnum() or lowered[first - 1] == "_")
                ):
                    first -= 1
                if word := WORD.match(lowered, first, first + 160):
                    yield first, text[first : word.end()]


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
