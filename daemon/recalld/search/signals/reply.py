"""One passage of the agent's replies holds the question's words. Answers are in replies."""

from recalld.search.candidates import Candidate, Inquiry
from recalld.transcripts.model import Kind

WEIGHT = 2.5


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    return candidate.best_share([Kind.REPLY])
