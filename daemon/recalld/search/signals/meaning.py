"""The turn is near the question in meaning. That decides when no turn has its words."""

from statistics import fmean

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 3.0
WHEN_WORDS_FAIL = 80.0
# The best passage seldom lacks more of a question than this, unless it is put in other words.
USUALLY_UNMATCHED = 0.38


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    if not inquiry.meaning:
        return 0
    if candidate.likeness:
        likeness = candidate.likeness.mean
    else:  # not being embedded yet is no mark against it
        likeness = fmean([c.likeness.mean for c in inquiry.candidates if c.likeness] or [0])
    if inquiry.unmatched is None:
        inquiry.unmatched = 0 if inquiry.fix else _unmatched(inquiry)
    boost = WHEN_WORDS_FAIL * max(0, inquiry.unmatched - USUALLY_UNMATCHED)
    return likeness * (1 + boost * (not candidate.is_echo))


def _unmatched(inquiry: Inquiry) -> float:
    """The prompt that asked the question has all its words, and must not count."""
    originals = (c for c in inquiry.candidates if c.matched and not c.is_echo)
    best = max((c.matched[0].share for c in originals), default=0) * inquiry.matches.best_passage
    return max(0, 1 - best / sum(inquiry.matches.weights.values(), 1e-9))
