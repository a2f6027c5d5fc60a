"""The turn is from the time that the question names, such as "last week"."""

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 7.0
NEAR_SHARE = 0.5
ON_TOPIC = 0.7


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    if not inquiry.question.period:
        return 0
    start, end = inquiry.question.period
    # Memory for dates is rough, so a near miss keeps some of the credit.
    missed_by = max(start - candidate.started, candidate.started - end + 1, 0)
    timely = 1 if not missed_by else NEAR_SHARE * max(0, 1 - 2 * missed_by / (end - start))
    return timely * min(1, candidate.words / ON_TOPIC)
