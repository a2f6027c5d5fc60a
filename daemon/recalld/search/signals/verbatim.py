"""Its best passages have the question's words in the very form that was typed."""

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 2.3


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    words = inquiry.words
    held = sum(word.weight for typed, word in words.items() if typed.lower() in candidate.read)
    return held / (sum(word.weight for word in words.values()) or 1)
