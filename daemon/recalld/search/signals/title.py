"""Its session's title holds the question's words."""

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 1.9


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    return inquiry.share_in(candidate.title)
