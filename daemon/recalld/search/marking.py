"""Finds where a query matches in a text, to cut excerpts around and to highlight."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import compress
from operator import not_
from typing import Protocol

from recalld.index.terms import WORD, distinct_tokens, index_terms, is_unspaced, word_terms

Mark = tuple[int, str]  # a position, and the text that matched there

_SYMBOL_TERMS = {name: index_terms(name) for name in ("c++", "C++", "g++", "c#", "C#", "f#", "F#")}


class Marker(Protocol):
    def __call__(self, text: str) -> list[Mark]: ...


class TermMarker:
    def __init__(self, terms: Collection[str]) -> None:
        self._literals = [term for term in terms if is_unspaced(term)]
        self._terms = frozenset(terms).difference(self._literals)
        self._literals += [name for name, term in _SYMBOL_TERMS.items() if term in terms]
        self._seen: set[bytes] = set()
        self._matching: set[bytes] = set()

    def __call__(self, text: str) -> list[Mark]:
        return sorted((at, word) for word in self.words_in(text) for at in _find_all(text, word))

    def words_in(self, text: str) -> list[str]:
        """Return each word that matches once, in order."""
        tokens = distinct_tokens(text)
        new = tokens - self._seen
        self._seen |= new
        unrelated = map(self._terms.isdisjoint, map(_terms_of, new))
        self._matching.update(compress(new, map(not_, unrelated)))
        words = (word for t in tokens & self._matching for word in WORD.findall(t.decode()))
        found = {word for word in words if not self._terms.isdisjoint(word_terms(word))}
        found.update(filter(text.__contains__, self._literals))
        return sorted(sorted(found), key=text.find)


@lru_cache(20_000)
def _terms_of(token: bytes) -> tuple[str, ...]:
    return tuple(word_terms(token.decode()))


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
