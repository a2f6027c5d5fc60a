"""Finds the user's standing preferences: a rule in so many words, or a correction made twice."""

import re
from collections import Counter
from collections.abc import Iterator

from recalld.history.messages import messages
from recalld.history.scope import Scope
from recalld.history.turns import cite
from recalld.index.passages import TURN_SHIFT
from recalld.index.postings import Postings
from recalld.language.lexicon import clarity, rules
from recalld.language.statements import is_same, telling_terms
from recalld.lessons.finders.finding import (
    Exchange,
    Finding,
    as_sentence,
    has_a_name,
    prose,
    stands_alone,
    typed_sentences,
)
from recalld.lessons.store import Cited
from recalld.transcripts.model import Kind

_RULE_CHARS = 240
_REPEATS_READ = 40


def find(exchange: Exchange) -> Iterator[Finding]:
    for sentence, kind, *_ in exchange.typed:
        if not (rule := _rule(sentence)):
            continue
        words = prose(rule)
        earlier: list[Cited] = []
        if rules.STANDING.search(words):
            confidence = 0.9
        elif rules.LIKING.search(words):
            confidence = 0.6
        elif earlier := _said_before(exchange, rule):
            # Twice in one sitting may be about the task in hand.
            is_habit = any(source.session != exchange.cited.session_id for source in earlier)
            confidence = 0.85 if is_habit else 0.7
        elif rules.GIVES_A_REASON.search(words) and rules.CORRECTS.search(words):
            confidence = 0.7
        elif rules.TO_KEEP.match(sentence) or rules.HERE_WE_DO.match(words):
            confidence = 0.6
        elif rules.CORRECTS.search(words) and (
            kind is Kind.REJECTION or rules.REMINDS.search(sentence)
        ):
            confidence = 0.5
        else:
            continue
        yield Finding("preference", as_sentence(rule), sentence, confidence, earlier)


def _rule(sentence: str) -> str:
    """Return the sentence without its opening words, if it tells how to work."""
    rule = rules.POLITE.sub(r"\1", rules.FILLER.sub("", sentence))
    words = prose(rule)
    is_rule = any(
        wording.search(words)
        for wording in (rules.STANDING, rules.LIKING, rules.CORRECTS, rules.HERE_WE_DO)
    )
    if not (is_rule or rules.TO_KEEP.match(sentence) or rules.OBJECTS.match(sentence)):
        return ""
    points_at = rules.POINTS_AT.search(re.sub(f"(?i){rules.EVERYWHERE}", "", words))
    if clarity.HEDGED.search(words) or clarity.FOR_NOW.search(words) or points_at:
        return ""
    is_clear = stands_alone(rules.NO_POINTER.sub("", rule)) and len(rule) <= _RULE_CHARS
    least = 1 if rules.STANDING.search(words) and has_a_name(rule) else 2  # "Always use pnpm."
    return rule if is_clear and len(telling_terms(rule)) >= least else ""


def _said_before(exchange: Exchange, rule: str) -> list[Cited]:
    history, cited = exchange.history, exchange.cited
    terms = telling_terms(rule)
    postings = Postings(history.db, [Kind.PROMPT, Kind.REJECTION])
    counts = Counter(id for term in sorted(terms) for id in postings.of(term).tolist())
    near = [id for id, count in counts.most_common() if count >= max(2, len(terms) / 2)]
    turns = {
        id: turn
        for id, turn in cite(history.db, {id >> TURN_SHIFT for id in near}, Scope()).items()
        if turn.origin == "user" and turn.project == cited.project and turn.started < cited.started
    }
    near = [id for id in near if id >> TURN_SHIFT in turns][:_REPEATS_READ]
    return [
        Cited(turn.session_id, turn.turn_id, turn.started, sentence)
        for turn in map(turns.__getitem__, dict.fromkeys(id >> TURN_SHIFT for id in near))
        for _, text in messages(history, turn.id, [Kind.PROMPT, Kind.REJECTION])
        for sentence, is_sure in typed_sentences(text)
        if is_sure and (before := _rule(sentence)) and is_same(before, rule)
    ]
