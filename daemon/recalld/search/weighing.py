"""Gives candidates their points from the signals, and their scores."""

import math
from typing import Literal

from recalld.history.deadline import check_deadline
from recalld.search.candidates import Candidate, Inquiry, load_candidates
from recalld.search.signals import SIGNALS

Recency = Literal["default", "boost", "none"]

# A lead of this many points makes one turn e times as relevant as another.
POINTS_PER_FOLD = 10
RECENCY_BONUS = 0.04


def scored(candidates: list[Candidate], most: float, recency: Recency) -> list[Candidate]:
    for candidate in candidates:
        relevance = math.exp(min(0, candidate.points - most) / POINTS_PER_FOLD)
        candidate.score = _with_recency(relevance, candidate.age, recency)
    return sorted(candidates, key=lambda c: (-round(c.score, 9), c.age, c.uuid))


def weigh(inquiry: Inquiry, turns: set[int]) -> list[Candidate]:
    candidates = load_candidates(inquiry, turns) if turns else []
    inquiry.candidates += candidates
    for name, signal in SIGNALS.items():
        check_deadline()
        measure, weight = signal.measure, signal.WEIGHT
        for candidate in candidates:
            candidate.measures[name] = measured = measure(inquiry, candidate)
            candidate.points += weight * measured
    return candidates


def _with_recency(relevance: float, age: float, recency: Recency) -> float:
    """Recency is bounded: it decides between near equals, and never buries an old answer."""
    if recency == "boost":
        return 0.7 * relevance + 0.3 * max(0, 1 - age / 30)
    if recency == "none":
        return relevance
    return relevance * (1 + RECENCY_BONUS * math.pow(0.5, age / 30)) / (1 + RECENCY_BONUS)
