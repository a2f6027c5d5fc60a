"""The turn is of the kind that the question is after: a decision, not a mention of one."""

from recalld.index.cue_words import STRONG, Cue, cues_in, speaker_of
from recalld.search import fields
from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 1.0
UNASKED_SHARE = 0.5


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    wanted = inquiry.question.intent
    # With no wording to go by, a turn that settled something is still the better guess.
    cue: Cue = wanted or "decision"
    share = 1 if wanted else UNASKED_SHARE
    if not (in_turn := candidate.cues.get(cue, 0)):
        return 0
    prose = [passage for passage in candidate.passages if passage.kind in fields.TEXT][:2]
    at_match = max((cues_in(p.text, speaker_of(p.kind))[cue] for p in prose), default=0)
    return share * (min(in_turn, STRONG) + 2 * min(at_match, STRONG)) / (3 * STRONG)
