"""Scores turns with BM25, twice: by their best passage, and as a whole."""

import json
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

import apsw
import numpy as np
from numpy.typing import NDArray

from recalld.index.passages import KIND_SHIFT, TURN_SHIFT, typical_size
from recalld.search.postings import Ids, Postings
from recalld.transcripts.model import Kind

Recency = Literal["default", "boost", "none"]
Scores = NDArray[np.float64]

K1 = 1.2
PASSAGE_B = 0.3
TURN_B = 0.6
TYPICAL_PASSAGE_CHARS = 400
TURN_SHARE = 0.5
CANDIDATES = 150
PASSAGES_KEPT = 6
CONFIDENT_COVERAGE = 0.55
DAY = 86_400_000

KIND_WEIGHTS = {
    Kind.TASK: 0.8,
    Kind.REPORT: 0.8,
    Kind.SUMMARY: 0.7,
    Kind.EDIT: 0.85,
    Kind.CALL: 0.6,
    Kind.RESULT: 0.7,
    Kind.THINKING: 0.8,
}
_KIND_WEIGHT = np.array([KIND_WEIGHTS.get(kind, 1.0) for kind in Kind])
_RELATIVE_SIZE = np.array([min(typical_size(n) / TYPICAL_PASSAGE_CHARS, 4) for n in range(16)])
_SIZE_WEIGHT = (K1 + 1) / (1 + K1 * (1 - PASSAGE_B + PASSAGE_B * _RELATIVE_SIZE))


@dataclass
class Ranked:
    turn: int
    score: float
    coverage: float  # the share of the question's weight that its best passage holds
    passages: list[int]  # those that match, best first


class _Term(NamedTuple):
    ids: Ids
    turns: Ids
    frequencies: Scores  # in each of `turns`
    passage_weight: float
    turn_weight: float


def rank(
    db: apsw.Connection,
    question: dict[str, float],
    kinds: Collection[Kind],
    in_scope: list[int] | None,
    recency: Recency,
    limit: int,
) -> list[Ranked]:
    turn_count, length = db.execute("SELECT turns, length FROM totals").get
    postings = Postings(db, kinds)
    passage_count = max(turn_count, length / TYPICAL_PASSAGE_CHARS)
    terms = [_term(postings.of(t), w, passage_count, turn_count) for t, w in question.items()]
    if not any(len(term.ids) for term in terms):
        return []

    ids, held = _sum_by(
        [t.ids for t in terms], [np.full(len(t.ids), t.passage_weight) for t in terms]
    )
    scores = held * _KIND_WEIGHT[ids >> KIND_SHIFT & 15] * _SIZE_WEIGHT[ids & 15]
    turns, starts = _runs(ids >> TURN_SHIFT)
    ends = np.append(starts[1:], len(ids))
    best = np.maximum.reduceat(scores, starts)
    _, spread = _sum_by(
        [t.turns for t in terms], [np.full(len(t.turns), t.turn_weight) for t in terms]
    )

    chosen = np.arange(len(turns)) if in_scope is None else np.flatnonzero(np.isin(turns, in_scope))
    chosen = chosen[_top((best + TURN_SHARE * spread)[chosen], max(CANDIDATES, 2 * limit))]
    if not len(chosen):
        return []
    facts = _turn_facts(db, turns[chosen])
    whole = _turn_scores(terms, turns[chosen], facts.lengths / max(1, length / turn_count))
    final = _with_recency(best[chosen] + TURN_SHARE * whole, facts.ages, recency)

    question_weight = sum(term.passage_weight for term in terms)
    order = sorted(range(len(chosen)), key=lambda i: (-final[i], facts.ages[i], facts.uuids[i]))
    ranked = []
    for i in order[:limit]:
        span = slice(starts[chosen[i]], ends[chosen[i]])
        matching = ids[span][np.argsort(-scores[span], kind="stable")[:PASSAGES_KEPT]]
        coverage = float(held[span].max()) / question_weight
        ranked.append(Ranked(int(turns[chosen[i]]), float(final[i]), coverage, matching.tolist()))
    return ranked


def _term(ids: Ids, weight: float, passage_count: float, turn_count: int) -> _Term:
    turns, starts = _runs(ids >> TURN_SHIFT)
    weights = _KIND_WEIGHT[ids >> KIND_SHIFT & 15]
    frequencies = np.add.reduceat(weights, starts) if len(ids) else weights
    idfs = _idf(len(ids), passage_count), _idf(len(turns), turn_count)
    return _Term(ids, turns, frequencies, weight * idfs[0], weight * idfs[1])


def _idf(holding: int, total: float) -> float:
    """Never negative, unlike FTS5's, so that a small index still ranks."""
    return math.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5))


def _runs(ascending: Ids) -> tuple[Ids, Ids]:
    """Return each distinct value, and where it first stands."""
    starts = np.flatnonzero(np.diff(ascending, prepend=-1))
    return ascending[starts], starts


def _sum_by(keys: list[Ids], values: list[Scores]) -> tuple[Ids, Scores]:
    all_keys = np.concatenate(keys)
    order = np.argsort(all_keys, kind="stable")  # merges the sorted runs
    distinct, starts = _runs(all_keys[order])
    return distinct, np.add.reduceat(np.concatenate(values)[order], starts)


def _top(scores: Scores, count: int) -> Ids:
    """Ties at the edge are all kept, so that the order of indexing decides nothing."""
    if len(scores) <= count:
        return np.arange(len(scores))
    return np.flatnonzero(scores >= np.partition(scores, -count)[-count])


class _TurnFacts(NamedTuple):
    uuids: tuple[str, ...]
    lengths: Scores
    ages: Scores  # in days before the project's newest turn


def _turn_facts(db: apsw.Connection, turns: Ids) -> _TurnFacts:
    rows = db.execute(
        """SELECT uuid, length, started, project FROM json_each(?) AS wanted
           CROSS JOIN turns ON turns.id = wanted.value JOIN folders ON folders.id = folder
           ORDER BY turns.id""",
        (json.dumps(turns.tolist()),),
    )
    uuids, lengths, starts, projects = zip(*rows, strict=True)
    newest = dict(
        list(
            db.execute(
                """SELECT project, max((SELECT max(started) FROM turns WHERE folder = folders.id))
               FROM folders WHERE project IN (SELECT value FROM json_each(?)) GROUP BY project""",
                (json.dumps(list(set(projects))),),
            )
        )
    )
    ages = (np.array([newest[project] for project in projects]) - np.array(starts)) / DAY
    return _TurnFacts(uuids, np.array(lengths, np.float64), ages)


def _turn_scores(terms: list[_Term], turns: Ids, relative_lengths: Scores) -> Scores:
    saturation = K1 * (1 - TURN_B + TURN_B * relative_lengths)
    total = np.zeros(len(turns))
    for term in terms:
        if len(term.turns):
            places = np.minimum(np.searchsorted(term.turns, turns), len(term.turns) - 1)
            frequency = np.where(term.turns[places] == turns, term.frequencies[places], 0)
            total += term.turn_weight * frequency * (K1 + 1) / (frequency + saturation)
    return total


def _with_recency(relevance: Scores, ages: Scores, recency: Recency) -> Scores:
    """Recency is bounded: it decides between near equals, and never buries an old answer."""
    relevance = relevance / float(relevance.max())
    if recency == "boost":
        relevance = 0.7 * relevance + 0.3 * np.maximum(0, 1 - ages / 30)
    elif recency == "default":
        relevance = relevance * (1 + 0.2 * 0.5 ** (ages / 30)) / 1.2
    return relevance
