"""Much of the turn is about the question. A long turn mentions everything somewhere."""

from recalld.search.bm25 import TYPICAL_PASSAGE_CHARS
from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 2.1
ON_TOPIC = 0.4
SHORTEST = 5  # passages; a one-liner is not all on topic for having one match


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    on_topic = sum(match.share >= ON_TOPIC for match in candidate.matched)
    return min(1, on_topic / (candidate.length / TYPICAL_PASSAGE_CHARS + SHORTEST))
