"""Orders turns: BM25 picks some candidates, and the signals decide among them."""

import math
from typing import Literal

from recalld.search.candidates import Candidate, Inquiry, load_candidates
from recalld.search.deadline import check_deadline
from recalld.search.reversals.successors import Reversal, current_first, find_reversals, later_turns
from recalld.search.signals import SIGNALS

Recency = Literal["default", "boost", "none"]

CANDIDATES = 24
FROM_THE_PERIOD = 10
NEAR_IN_MEANING = 20
# A lead of this many points makes one turn e times as relevant as another.
POINTS_PER_FOLD = 8
RECENCY_BONUS = 0.04


def rank(
    inquiry: Inquiry, recency: Recency, limit: int
) -> tuple[list[Candidate], dict[int, Reversal]]:
    """Return the best turns in order, and the reversal of each one that has been reversed."""
    candidates = _weigh(inquiry, _worth_a_look(inquiry, limit))
    most = max((sum(candidate.parts.values()) for candidate in candidates), default=0)
    ranked = _scored(candidates, most, recency)
    later = _scored(_weigh(inquiry, later_turns(inquiry, ranked)), most, recency)
    reversals = find_reversals(inquiry, ranked, later)
    return current_first(inquiry, ranked, reversals)[:limit], reversals


def _worth_a_look(inquiry: Inquiry, limit: int) -> set[int]:
    turns = set(inquiry.matches.best_turns(max(CANDIDATES, limit)))
    if inquiry.fix:
        turns.add(inquiry.fix.cited.turn)
    if meaning := inquiry.meaning:
        turns.update(meaning.space.near(meaning.vector, inquiry.eligible, NEAR_IN_MEANING))
    if period := inquiry.question.period:
        sql = "SELECT id FROM turns WHERE started >= ? AND started < ?"
        then = [turn for (turn,) in inquiry.history.db.execute(sql, period) if inquiry.allows(turn)]
        turns.update(inquiry.matches.best_among(then, FROM_THE_PERIOD))
    return turns


def _scored(candidates: list[Candidate], most: float, recency: Recency) -> list[Candidate]:
    for candidate in candidates:
        relevance = math.exp(min(0, sum(candidate.parts.values()) - most) / POINTS_PER_FOLD)
        candidate.score = _with_recency(relevance, candidate.age, recency)
    return sorted(candidates, key=lambda c: (-round(c.score, 9), c.age, c.uuid))


def _weigh(inquiry: Inquiry, turns: set[int]) -> list[Candidate]:
    candidates = load_candidates(inquiry, turns) if turns else []
    inquiry.candidates += candidates
    for candidate in candidates:
        check_deadline()
        for name, signal in SIGNALS.items():
            candidate.parts[name] = signal.WEIGHT * signal.measure(inquiry, candidate)
    return candidates


def _with_recency(relevance: float, age: float, recency: Recency) -> float:
    """Recency is bounded: it decides between near equals, and never buries an old answer."""
    if recency == "boost":
        return 0.7 * relevance + 0.3 * max(0, 1 - age / 30)
    if recency == "none":
        return relevance
    return relevance * (1 + RECENCY_BONUS * math.pow(0.5, age / 30)) / (1 + RECENCY_BONUS)
