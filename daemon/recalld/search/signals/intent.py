"""The turn says what the question is after: it is the decision, and not a mention of one."""

from itertools import islice

from recalld.language.cue_words import STRONG, Cue, cues_in, speaker_of
from recalld.search import fields
from recalld.search.bm25 import TYPICAL_PASSAGE_CHARS
from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 8.0
UNASKED_SHARE = 0.55


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    # With no wording to go by, a turn that settled something is still the better guess.
    cue: Cue = inquiry.question.intent or "decision"
    if candidate.cues.get(cue, 0) < STRONG:
        return 0
    # The longer the turn, the likelier that its cue is about something else.
    dilution = max(1, candidate.length / TYPICAL_PASSAGE_CHARS)
    prose = (passage for passage in candidate.passages if passage.kind in fields.TEXT)
    is_near = dilution < 2 or any(
        cues_in(passage.text, speaker_of(passage.kind))[cue] >= STRONG
        for passage in islice(prose, 2)
    )
    share = 1 if inquiry.question.intent else UNASKED_SHARE
    return candidate.relevance * share * (1 + is_near) / 2 / dilution
