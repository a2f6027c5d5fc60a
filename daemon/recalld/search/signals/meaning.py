"""The turn is near the question in meaning. That decides when no turn has its words."""

from statistics import fmean

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 16.0
WHEN_WORDS_FAIL = 10.0
# Any nearer only means more talk of the subject, and the turn that settles it is often terse.
ON_THE_SUBJECT = 0.55


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    if not inquiry.meaning:
        return 0
    if candidate.likeness:
        likeness = candidate.likeness.mean
    else:  # not being embedded yet is no mark against it
        likeness = fmean([c.likeness.mean for c in inquiry.candidates if c.likeness] or [0])
    rewording = 0 if candidate.is_echo else inquiry.rewording
    return min(likeness, ON_THE_SUBJECT) + WHEN_WORDS_FAIL * rewording * likeness
