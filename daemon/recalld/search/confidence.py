"""Tells whether a turn looks like an answer, or is only the least bad of what there is."""

import math
from statistics import median
from typing import NamedTuple

from recalld.language.inflection import stems
from recalld.language.lexicon import asking
from recalld.language.questions import FRAMING_WEIGHT, Question
from recalld.language.terms import is_unspaced
from recalld.search.candidates import Candidate, Inquiry
from recalld.search.superseding import Supersession

CONFIDENT = 0.5
STEEPNESS = 10
# The share of the question that a turn must hold: nearly all of two words, less of a sentence.
NEEDED_MOST, NEEDED_LEAST = 0.88, 0.65
NEEDED_OF_ONE_WORD, NEEDED_LESS_PER_FOLD = 1.17, 0.21
NEEDED_MORE_ALONE = 0.1  # when the other wordings do not agree
PHRASE_BONUS = 0.15
LENGTH_PENALTY, LONG_TURN_CHARS = 0.02, 4000  # a long turn holds most words somewhere
LIKENESS_BONUS = 0.5
TYPICAL_LIKENESS = 0.45
# From this many passages on, history holds every ordinary word, and a rare word is a subject.
LARGE_INDEX = 20_000
EVERYDAY_SHARE = 0.15


class _Coverage(NamedTuple):
    held: float  # the share of a wording's weight
    lead: float  # over the share that is needed


def answers_among(
    inquiry: Inquiry, shown: list[Candidate], supersessions: dict[int, Supersession]
) -> set[int]:
    """Return the turns that look like answers. What reverses an answer is one, in any words."""
    superseded = [candidate for candidate in inquiry.candidates if candidate.turn in supersessions]
    answers = {c.turn for c in shown + superseded if confidence(inquiry, c) >= CONFIDENT}
    for old in sorted(superseded, key=lambda candidate: candidate.started):
        if old.turn in answers:
            answers.add(supersessions[old.turn].by.turn)
    return answers


def confidence(inquiry: Inquiry, candidate: Candidate) -> float:
    """Return a number from 0 to 1; from `CONFIDENT` up, the turn looks like an answer."""
    if candidate.is_echo:
        return 0
    if inquiry.is_fix(candidate.turn) or inquiry.question.is_only_a_time:
        return 1
    counted = zip(inquiry.matches.terms, candidate.frequencies.tolist(), strict=True)
    present = {term.text for term, count in counted if count}
    if named := inquiry.named.get(candidate.turn):
        present |= named.terms
    held, lead = _agreed(inquiry, present)
    lead -= LENGTH_PENALTY * math.log(max(1, candidate.length / LONG_TURN_CHARS))
    possible = sum(weight for _, _, weight in inquiry.pairs)
    if possible and lead > -2 * PHRASE_BONUS:
        together = candidate.measures["phrase"] * inquiry.matches.best_passage
        lead += PHRASE_BONUS * min(1, together / possible)
    if candidate.likeness is not None and held < NEEDED_MOST:
        lead += LIKENESS_BONUS * (candidate.likeness - TYPICAL_LIKENESS)
    return _likelihood(lead)


def passage_confidence(inquiry: Inquiry, present: set[str]) -> float:
    """The same for a passage outside any turn, given the terms that it holds."""
    return _likelihood(_agreed(inquiry, present)[1] + PHRASE_BONUS / 2)


def _likelihood(lead: float) -> float:
    return 1 / (1 + math.exp(-STEEPNESS * lead))


def _agreed(inquiry: Inquiry, present: set[str]) -> _Coverage:
    """Take the median, so two wordings of three must agree. One alone often matches by chance.

    The others are guesses, though, and cannot outvote a clear match of the question itself.
    """
    each = [_coverage(inquiry, wording, present) for wording in inquiry.wordings]
    agreed = _Coverage(median(c.held for c in each), median(c.lead for c in each))
    alone = _Coverage(each[0].held, each[0].lead - NEEDED_MORE_ALONE)
    return max(agreed, alone, key=lambda coverage: coverage.lead)


def _is_everyday(term: str, asked: float) -> bool:
    is_a_verb = len(term) == 1 and is_unspaced(term)  # most lone kanji are
    return is_a_verb or term in asking.EVERYDAY or asked <= FRAMING_WEIGHT


def _coverage(inquiry: Inquiry, wording: Question, present: set[str]) -> _Coverage:
    matches, joined = inquiry.matches, wording.joined
    parts = stems([word.lower() for term in present & joined.keys() for word in joined[term]])
    # A small history lacks most words, so a missing one says less, and an everyday one little.
    maturity = min(1, math.log(1 + matches.passage_count) / math.log(LARGE_INDEX))
    held = missing = length = 0.0
    for term, asked in wording.terms.items():
        if term not in joined:
            weight = matches.weights[term] * asked / inquiry.question.terms[term]
            length += asked
            if term in present or term in parts:
                held += weight
            elif _is_everyday(term, asked):
                missing += weight * max(EVERYDAY_SHARE * maturity, maturity**4)
            else:
                missing += weight * (1 + 2 * maturity) / 3
    share = held / (held + missing) if held else 0
    needed = NEEDED_OF_ONE_WORD - NEEDED_LESS_PER_FOLD * math.log(max(1, length))
    return _Coverage(share, share - min(NEEDED_MOST, max(NEEDED_LEAST, needed)))
