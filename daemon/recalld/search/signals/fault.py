"""The question is about a fault, and the turn reports or explains one."""

from recalld.language.cue_words import STRONG
from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 1.8


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    if inquiry.question.intent != "issue":
        return 0
    return candidate.relevance * min(1, candidate.cues.get("issue", 0) / (2 * STRONG))
