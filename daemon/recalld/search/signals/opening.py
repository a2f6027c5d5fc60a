"""The turn opens with the question's words, so they are its subject and not an aside."""

from recalld.index.passages import position_of
from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 2.1


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    return next((match.share for match in candidate.matched if position_of(match.id) == 0), 0)
