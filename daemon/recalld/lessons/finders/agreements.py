"""Finds a proposal that the user accepted. The "OK" is the decision, and the proposal its words."""

from collections.abc import Iterator

from recalld.history.messages import last_message
from recalld.history.scope import Scope
from recalld.history.turns import cite, turns_before
from recalld.language.lexicon import clarity, deciding
from recalld.language.statements import is_correction
from recalld.language.wording import sentences, subject_terms
from recalld.lessons.finders.finding import (
    APPROVED,
    LESSON_CHARS,
    WORTH_REVIEW,
    Exchange,
    Finding,
    as_sentence,
    has_a_name,
    prose,
    stands_alone,
)
from recalld.lessons.store import Cited
from recalld.transcripts.model import Kind

_LEAST_TERMS = 5


def find(exchange: Exchange) -> Iterator[Finding]:
    """Only a bare yes that was then acted on is sure to mean what was recommended."""
    db, answer = exchange.history.db, " ".join(sentence.text for sentence in exchange.typed)
    if not (deciding.AGREES.fullmatch(answer) and exchange.files) or is_correction(answer):
        return
    for before in cite(db, turns_before(db, exchange.cited.id, [], 1), Scope()).values():
        reply = last_message(db, before.id, [Kind.REPLY])
        proposals = [
            s for s in sentences(reply.text if reply else "") if deciding.RECOMMENDS.search(s)
        ]
        for proposal in proposals if len(proposals) == 1 else ():
            words = prose(proposal)
            is_clear = stands_alone(proposal) and not clarity.HEDGED.search(words)
            if (
                is_clear
                and len(subject_terms(proposal)) >= _LEAST_TERMS
                and len(proposal) < LESSON_CHARS - 30
            ):
                is_lasting = deciding.REASON.search(words) or deciding.BEATS.search(words)
                yield Finding(
                    "decision",
                    f"The user agreed to: {as_sentence(proposal)}",
                    answer,
                    APPROVED if is_lasting and has_a_name(proposal) else WORTH_REVIEW,
                    [Cited(before.session_id, before.turn_id, before.started, proposal)],
                    remedy=proposal,
                )
