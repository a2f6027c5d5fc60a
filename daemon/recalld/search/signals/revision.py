"""For a question about how things stand now, the turn tells of changing something."""

from recalld.language.cue_words import STRONG
from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 1.7


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    if not inquiry.question.is_about_now:
        return 0
    return candidate.relevance * min(1, candidate.cues.get("reversal", 0) / (2 * STRONG))
