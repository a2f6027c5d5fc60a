"""Words that are neighbours in the question stand near each other in the turn."""

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 2.7
NEXT_CHARS = 16
NEAR_CHARS = 45
NEAR_SHARE = 0.5


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    total = 0.0
    for first, second, weight in inquiry.pairs:
        count = 0.0
        for text, spellings in candidate.lowered:
            if first in spellings and second in spellings:
                count += _closeness(text, first, second)
        total += weight * 2 * count / (count + 1)
    return total / inquiry.matches.best_passage


def _closeness(text: str, first: str, second: str) -> float:
    closeness, at = 0.0, text.find(first)
    while at >= 0:
        end = at + len(first)
        if text.find(second, end, end + NEXT_CHARS + len(second)) >= 0:
            return 1
        if (
            text.find(second, max(0, at - NEAR_CHARS - len(second)), end + NEAR_CHARS + len(second))
            >= 0
        ):
            closeness = NEAR_SHARE
        at = text.find(first, end)
    return closeness
