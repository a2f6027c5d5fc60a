"""The turn's last reply holds the question's words. That is where it says what came of it."""

from recalld.search.candidates import Candidate, Inquiry
from recalld.transcripts.model import Kind

WEIGHT = 1.8


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    replies = (match for match in candidate.matched if match.kind == Kind.REPLY)
    return max((match.share for match in replies if match.id >= (candidate.ending or 0)), default=0)
