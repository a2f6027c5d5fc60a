"""Its best passages have the question's words in the very form that was typed."""

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 2.3


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    held = total = 0.0
    for typed, (spelling, weight) in inquiry.words.items():
        total += weight
        for text, spellings in candidate.lowered:
            if spelling in spellings and typed.lower() in text:
                held += weight
                break
    return held / (total or 1)
