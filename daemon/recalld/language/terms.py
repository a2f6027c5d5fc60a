"""Turns text into search terms. Indexing, queries and highlighting all use these rules.

A word gives its stem. An identifier also gives its parts, so `retryPolicy` and `retry_policy`
are found whole, by each other, or by `retry`. Chinese, Japanese and Korean give single
characters and pairs. Case, accents and vowel marks are folded.
"""

import re
import string
import unicodedata
from collections.abc import Iterator

from recalld.language.inflection import language_by_script, stems

LONGEST_WORD = 80
_CACHED_WORDS = 50_000

_UNSPACED = "\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\u0e01-\u0e5b"
_UNSPACED += "\U00020000-\U0003134f"
# People type words without these: accents, and the vowel marks of Hebrew and Arabic.
_MARKS = r"\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
_MARKS += r"\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc"
# Combining marks count as letters, as in Devanagari.
WORD = re.compile(rf"[\w{_MARKS}\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e\u3099\u309a]+")
_SCRIPT_RUN = re.compile(f"([{_UNSPACED}]+)|[^{_UNSPACED}]+")
_DROPPED = re.compile(f"(?!(?<=[иИ])\u0306)[{_MARKS}]")  # Russian endings need their й
# Unicode does not take these letters apart.
_PLAIN_LETTERS = str.maketrans(
    dict(zip("ıłŁøØđĐ", "ilLoOdD", strict=True)) | {"ß": "ss", "æ": "ae", "œ": "oe"}
)
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_HASH = re.compile(r"(?=.*\d)[0-9a-f]{7,}")
_SYMBOL_NAMES = re.compile(r"\b(?i:([cg])\+\+|([cf])#)(?![\w+])")
_PLUSES, _SHARP = re.compile(r"\+(?<=\b[cCg]\+)\+"), re.compile(r"#(?<=\b[cCfF]#)")
_PUNCTUATION = (string.punctuation.replace("_", "") + "".join(map(chr, range(32)))).encode()
TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))


def index_terms(text: str) -> str:
    """Return the terms of `text`, separated by spaces and in no order."""
    return " ".join(map(_cache.__getitem__, set(spaced(spell_symbols(text)).split())))


def spaced(text: str) -> bytes:
    """Turn ASCII punctuation into spaces, at a fraction of a regular expression's cost."""
    # Agents list files with an arrow or a tab after each line number.
    return text.replace("→", " ").encode().translate(TO_SPACES)


def words(text: str) -> list[str]:
    return WORD.findall(spell_symbols(text))


def word_terms(word: str) -> list[str]:
    """Return the terms of one word from `words`: first the whole, then any parts."""
    return _cache[word.encode()].split()


def token_terms(token: bytes) -> str:
    """Return the terms of one token from `spaced`, separated by spaces."""
    text = token.decode()
    return " ".join(_spaced_terms(text) if text.isascii() else _foreign_terms(text))


def is_unspaced(term: str) -> bool:
    return not term.isascii() and bool((match := _SCRIPT_RUN.match(term)) and match[1])


def forget_words() -> None:
    """Free the cache."""
    _cache.clear()


class _Cache(dict[bytes, str]):
    def __missing__(self, word: bytes) -> str:
        if len(self) >= _CACHED_WORDS:
            self.clear()
        terms = token_terms(word)
        if len(word) <= LONGEST_WORD:
            self[word] = terms
        return terms


_cache = _Cache()


def spell_symbols(text: str) -> str:
    # Looking for one character is many times quicker than for two.
    if not (("+" in text and _PLUSES.search(text)) or ("#" in text and _SHARP.search(text))):
        return text
    return _SYMBOL_NAMES.sub(lambda m: f"{m[1]}plusplus" if m[1] else f"{m[2]}sharp", text)


def _spaced_terms(word: str) -> list[str]:
    if len(word) > LONGEST_WORD:
        return []
    if word.isdigit():
        return [word]
    if word.isalpha() and word[1:].islower():
        return stems([word.lower()], language_by_script(word))
    if _HASH.fullmatch(word):
        return list(dict.fromkeys([word, word[:7]]))  # git's short form finds the long
    whole = word.replace("_", "").lower()
    parts = _PART.findall(word) if word.isascii() else word.split("_")
    if len(parts) < 2:
        return stems([whole], language_by_script(whole)) if whole else []
    named = [part.lower() for part in parts if len(part) > 1]
    return list(dict.fromkeys(stems([whole, *named])))


def _foreign_terms(text: str) -> Iterator[str]:
    decomposed = unicodedata.normalize("NFKD", text.translate(_PLAIN_LETTERS))
    folded = unicodedata.normalize("NFC", _DROPPED.sub("", decomposed))
    for word in WORD.findall(folded):
        for run in _SCRIPT_RUN.finditer(word):
            if characters := run[1]:
                yield from (characters[i : i + 2] for i in range(len(characters) - 1))
                yield from characters
            else:
                yield from _spaced_terms(run[0])
