"""The turn only asks the question, or repeats what recall told it."""

import re

from recalld.index.phrases import fold
from recalld.search import fields
from recalld.search.candidates import Candidate, Inquiry
from recalld.transcripts.model import Kind

WEIGHT = -20.0
OWN_WORK = 0.3
BUILT_ON_SHARE = 0.15
ASKING_CHARS = 600
SAME_WORDS = 0.7

_ASKS = re.compile(
    r"(?i)[?？]|^(?:why|what|how|where|when|which|did|remind me)\b|(?:すか|たっけ)。?$"
)
_PROMISES = re.compile(
    r"(?i)(?:let me|i'll|i will|searching|checking|looking)\b|.*(?:調べ|確認し|検索し)ます"
)


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    if candidate.has_edits:
        built_on_it = candidate.best_share([Kind.EDIT]) >= OWN_WORK
        return candidate.has_recalled * (BUILT_ON_SHARE if built_on_it else 1)
    return candidate.has_recalled or _only_asks(inquiry, candidate)


def _only_asks(inquiry: Inquiry, candidate: Candidate) -> bool:
    if candidate.length > ASKING_CHARS or not candidate.best_share(fields.PROMPT):
        return False
    asked, prompt = fold(inquiry.question.text).split(), fold(candidate.name).split()
    is_the_question = len(asked) > 2 and len(set(asked) & set(prompt)) >= SAME_WORDS * len(prompt)
    if not (is_the_question or _ASKS.search(candidate.name)):
        return False
    answers = inquiry.history.passages(candidate.turn, [Kind.REPLY, Kind.PLAN, Kind.REPORT])
    return all(_PROMISES.match(answer.text) for answer in answers)
