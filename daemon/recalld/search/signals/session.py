"""Some turn of its session matches well. Talk of a subject names it, and the answer may not."""

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 4.1


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    return inquiry.best_in_session[candidate.session]
