"""For a question about a decision, the turn is short. The long ones carry it out."""

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 3.0
HALF_AT_CHARS = 4000


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    if inquiry.question.intent != "decision":
        return 0
    return candidate.relevance / (1 + candidate.length / HALF_AT_CHARS)
