"""The turn chases a fault, and the question is not about one. Debugging touches every subject."""

from recalld.language.cue_words import STRONG
from recalld.search.candidates import Candidate, Inquiry

WEIGHT = -1.6


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    if inquiry.question.intent == "issue":
        return 0
    return min(1, candidate.cues.get("issue", 0) / (2 * STRONG))
