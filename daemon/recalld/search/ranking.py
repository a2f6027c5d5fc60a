"""Orders turns: BM25 picks some candidates, the signals weigh them, and reversals go first."""

from recalld.search.candidates import Candidate, Inquiry
from recalld.search.conclusions import conclusion_of
from recalld.search.matching import category_of, turns_in_category
from recalld.search.signals import Recency, scored, weigh
from recalld.search.superseding import (
    BRIEF_CHARS,
    Supersession,
    current_first,
    find_supersessions,
    later_turns,
    supersession_of,
)

CANDIDATES = 20
FROM_THE_PERIOD = 10
SEMANTIC_CANDIDATES = 8
NEAR_WHEN_WORDS_FAIL = 30
LONGEST_CHAIN = 8


def rank(
    inquiry: Inquiry, recency: Recency, limit: int
) -> tuple[list[Candidate], dict[int, Supersession]]:
    """Return the best turns in order, and the reversal of each one that has been reversed."""
    candidates = weigh(inquiry, _worth_a_look(inquiry, limit))
    most = max((candidate.points for candidate in candidates), default=0)
    ranked = scored(candidates, most, recency)
    later = scored(weigh(inquiry, later_turns(inquiry, ranked)), most, recency)
    supersessions = find_supersessions(inquiry, ranked, later)
    if ranked:
        _follow_chain(inquiry, ranked[0], supersessions)
    return current_first(inquiry, ranked, supersessions)[:limit], supersessions


def _follow_chain(
    inquiry: Inquiry, link: Candidate, supersessions: dict[int, Supersession]
) -> None:
    """Each reversal changes the words, so the last may share none with the question."""
    for _ in range(LONGEST_CHAIN):
        if link.turn not in supersessions:
            is_successor = any(supersession.by is link for supersession in supersessions.values())
            has_chosen = is_successor or category_of(link.cues) == "decision"
            if link.length > BRIEF_CHARS:
                return
            found = supersession_of(inquiry.history, link.turn) if has_chosen else None
            if not (found := found or _with_its_conclusion(inquiry, link)):
                return
            known = [c for c in inquiry.candidates if c.turn == found.by.turn]
            [by] = known or weigh(inquiry, {found.by.turn})
            supersessions[link.turn] = Supersession(by, found.text)
        link = supersessions[link.turn].by


def _with_its_conclusion(inquiry: Inquiry, talk: Candidate) -> Supersession | None:
    """A question finds where a matter was raised. That falls with the turn that settled it."""
    settled = conclusion_of(inquiry.history.db, talk.turn)
    if not settled or settled.length > BRIEF_CHARS:
        return None
    return supersession_of(inquiry.history, settled.turn)


def _worth_a_look(inquiry: Inquiry, limit: int) -> set[int]:
    question, db = inquiry.question, inquiry.history.db
    turns = set(inquiry.matches.best_turns(max(CANDIDATES, limit))) | inquiry.named.keys()
    if inquiry.fix:
        turns.add(inquiry.fix.cited.id)
    if semantic := inquiry.semantic:
        count = NEAR_WHEN_WORDS_FAIL if inquiry.unmatched_by(1) else SEMANTIC_CANDIDATES
        turns.update(semantic.space.near(semantic.direction, inquiry.eligible, count))
    if question.period:
        sql = "SELECT id FROM turns WHERE started >= ? AND started < ? ORDER BY started DESC, uuid"
        then = [turn for (turn,) in db.execute(sql, question.period) if inquiry.allows(turn)]
        if question.is_only_a_time:
            wanted = set(turns_in_category(db, question.intent, then) if question.intent else [])
            return set(sorted(then, key=lambda turn: turn not in wanted)[: max(CANDIDATES, limit)])
        turns.update(inquiry.matches.best_among(then, FROM_THE_PERIOD))
    return turns
