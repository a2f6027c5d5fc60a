"""The turn is near the question in meaning. That counts most when no turn has its words."""

from statistics import fmean

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 6.0
WHEN_WORDS_FAIL = 10.0


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    if not inquiry.meaning:
        return 0
    if candidate.likeness:
        likeness = candidate.likeness.mean
    else:  # not being embedded yet is no mark against it
        likeness = fmean([c.likeness.mean for c in inquiry.candidates if c.likeness] or [0])
    unmatched = max(
        0, 1 - inquiry.matches.best_passage / sum(inquiry.matches.weights.values(), 1e-9)
    )
    return likeness * (1 + WHEN_WORDS_FAIL * unmatched * unmatched)
