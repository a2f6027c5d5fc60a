"""For a question about how things stand now, the last of the turns that worked on the subject."""

from recalld.language.cue_words import STRONG
from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 4.0


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    acted = candidate.has_edits or candidate.cues.get("decision", 0) >= STRONG
    if not (inquiry.question.is_about_now and acted):
        return 0
    earlier = [
        other.started < candidate.started
        for other in inquiry.on_topic
        if other.project == candidate.project
    ]
    # With few turns to compare, being the last of them says little.
    return candidate.relevance * sum(earlier) / (len(earlier) + 2)
