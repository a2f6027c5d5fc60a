"""The turn as a whole holds the question's words: BM25."""

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 4.0


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    return candidate.words
