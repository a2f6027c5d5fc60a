"""The question is an error, and this turn made it go away."""

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 28.0
CLAIMED_SHARE = 0.5


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    if not (inquiry.fix and inquiry.is_fix(candidate.turn)):
        return 0
    return 1 if inquiry.fix.verified else CLAIMED_SHARE
