"""Tells whether a turn looks like an answer, or is only the least bad of what there is."""

from recalld.search.candidates import Candidate, Inquiry
from recalld.search.signals import echo


def is_confident(inquiry: Inquiry, candidate: Candidate) -> bool:
    if echo.measure(inquiry, candidate) == 1:
        return False
    if inquiry.fix and inquiry.fix.cited.turn == candidate.turn:
        return True
    best = max((match.share for match in candidate.matched), default=0)
    return best * inquiry.matches.best_passage >= 0.55 * sum(inquiry.matches.weights.values())
