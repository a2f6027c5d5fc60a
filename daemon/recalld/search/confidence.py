"""Tells whether a turn looks like an answer, or is only the least bad of what there is."""

import math

from recalld.language.lexicon import asking
from recalld.language.questions import FRAMING_WEIGHT
from recalld.language.terms import is_unspaced, stems
from recalld.search.bm25 import Term
from recalld.search.candidates import Candidate, Inquiry
from recalld.search.superseding import Supersession

CONFIDENT = 0.5
STEEPNESS = 10
# The share of the question that a turn must hold: nearly all of two words, less of a sentence.
NEEDED_MOST, NEEDED_LEAST = 0.88, 0.65
NEEDED_OF_ONE_WORD, NEEDED_LESS_PER_FOLD = 1.17, 0.21
PHRASE_BONUS = 0.15
LENGTH_PENALTY, LONG_TURN_CHARS = 0.02, 4000  # a long turn holds most words somewhere
LIKENESS_BONUS = 0.5
TYPICAL_LIKENESS = 0.5
# From this many passages on, history holds every ordinary word, and a rare word is a subject.
LARGE_INDEX = 20_000
EVERYDAY_SHARE = 0.15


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
    held, length = _coverage(inquiry, candidate)
    needed = NEEDED_OF_ONE_WORD - NEEDED_LESS_PER_FOLD * math.log(max(1, length))
    lead = held - min(NEEDED_MOST, max(NEEDED_LEAST, needed))
    lead -= LENGTH_PENALTY * math.log(max(1, candidate.length / LONG_TURN_CHARS))
    possible = sum(weight for _, _, weight in inquiry.pairs)
    if possible and lead > -2 * PHRASE_BONUS:
        together = candidate.measures["phrase"] * inquiry.matches.best_passage
        lead += PHRASE_BONUS * min(1, together / possible)
    if candidate.likeness and held < NEEDED_MOST:
        lead += LIKENESS_BONUS * (candidate.likeness.best - TYPICAL_LIKENESS)
    return 1 / (1 + math.exp(-STEEPNESS * lead))


def _is_everyday(term: Term) -> bool:
    is_a_verb = len(term.text) == 1 and is_unspaced(term.text)  # most lone kanji are
    return is_a_verb or term.text in asking.EVERYDAY or term.asked <= FRAMING_WEIGHT


def _coverage(inquiry: Inquiry, candidate: Candidate) -> tuple[float, float]:
    """Return the share of the question's weight that the turn holds, and its length in words."""
    question, matches = inquiry.question, inquiry.matches
    counted = list(zip(matches.terms, candidate.frequencies.tolist(), strict=True))
    present = {term.text for term, count in counted if count}
    for joined in present & question.joined.keys():
        present.update(stems([word.lower() for word in question.joined[joined]]))
    # A small history lacks most words, so a missing one says less, and an everyday one little.
    maturity = min(1, math.log(1 + matches.passage_count) / math.log(LARGE_INDEX))
    held = missing = length = 0.0
    for term in matches.terms:
        if term.text not in question.joined:
            length += term.asked
            if term.text in present:
                held += term.weight
            elif _is_everyday(term):
                missing += term.weight * max(EVERYDAY_SHARE * maturity, maturity**4)
            else:
                missing += term.weight * (1 + 2 * maturity) / 3
    return held / (held + missing) if held else 0, length
