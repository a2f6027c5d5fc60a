"""The turn changed files. That counts most for a question about a fault."""

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 0.8
FOR_AN_ISSUE = 2.5


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    return candidate.has_edits * (FOR_AN_ISSUE if inquiry.question.intent == "issue" else 1)
