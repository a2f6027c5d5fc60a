"""Tells whether a request or an error has one of a lesson's cues."""

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from recalld.language.lexicon import asking
from recalld.language.terms import word_terms, words
from recalld.language.wording import searched_terms, subject_terms
from recalld.lessons.store import StoredLesson

_SLACK = 2  # other words that may stand among those of a cue
_A_PHRASE = 3  # terms; a shorter cue is found by chance in an error
# The cues of other kinds name a part of the project, which any output may mention.
_REMEDIES = ("fix", "gotcha", "command")
_CODE = re.compile(r"(?a)\S*(?:\w[/_.:=-]\w|-\w)\S*")
_PATH = re.compile(r"(?a)(?<![\w./-])[\w.-]*+/[\w./-]*+")


class Cue(NamedTuple):
    terms: tuple[str, ...]
    code: str  # its spelling, if it is a flag, a path or a name with marks in it

    def is_spelt_in(self, text: str) -> bool:
        """The pieces of `--branch` or go-git are everyday words."""
        return not self.code or self.code in text.casefold()


def cues_in(typed: str, lesson: StoredLesson) -> list[Cue]:
    """Return the cues that a request has in one place."""
    prose = _PATH.sub(" ", typed)
    return [
        cue
        for cue in _cues(lesson.about)
        if cue.is_spelt_in(typed) and _has(typed if cue.code else prose, cue.terms)
    ]


def has_a_cue_among(terms: Collection[str], lesson: StoredLesson) -> bool:
    return any(
        len(c.terms) == 1 and not c.code and c.terms[0] in terms for c in _cues(lesson.about)
    )


def compounds(typed: str) -> list[str]:
    """Return the terms of neighbours as one word, since "home page" means the cue "homepage"."""
    subjects = set(subject_terms(typed))
    said = words(_PATH.sub(" ", typed))
    named = [word if subjects.intersection(word_terms(word)) else "" for word in said]
    joined = (first + second for first, second in pairwise(named) if first and second)
    return [term for word in joined if word.isalpha() for term in word_terms(word.lower())[:1]]


def explains(lesson: StoredLesson, error: str) -> bool:
    """A program words its error alike each time, so the cue must be there word for word."""
    if lesson.kind not in _REMEDIES:
        return False
    phrases = (cue for cue in _cues(lesson.about) if len(cue.terms) >= _A_PHRASE and not cue.code)
    return any(f" {' '.join(cue.terms)} " in _as_terms(error) for cue in phrases)


@lru_cache(maxsize=8)
def _as_terms(error: str) -> str:
    lines = (searched_terms(line) for line in _PATH.sub(" ", error).split("\n"))
    return "\n".join(f" {' '.join(terms)} " for terms in lines)


def _has(text: str, cue: tuple[str, ...]) -> bool:
    terms, wanted = _in_order(text), set(cue)
    return wanted.issubset(terms) and any(
        wanted.issubset(terms[start : start + len(cue) + _SLACK]) for start in range(len(terms))
    )


@lru_cache(maxsize=8)
def _in_order(text: str) -> list[str]:
    return [term for word in words(text) for term in word_terms(word)]


@lru_cache(maxsize=2048)
def _cues(about: str) -> list[Cue]:
    """One everyday word is no cue, and a number's pieces are found anywhere."""
    cues = []
    for phrase in map(str.strip, about.split(",")):
        terms = searched_terms(phrase)
        named = [term for term in terms if not term.isdigit()]
        is_telling = named == terms and set(named) - asking.EVERYDAY - asking.ROUTINE
        if len(named) > 1 or is_telling:
            cues.append(Cue(tuple(terms), phrase.casefold() if _CODE.fullmatch(phrase) else ""))
    return cues
