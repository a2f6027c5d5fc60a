"""The turn before it matches too. "Yes, do that" settles what was named a turn earlier."""

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 1.8


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    return inquiry.matches.rough_share(candidate.previous) if candidate.previous else 0
