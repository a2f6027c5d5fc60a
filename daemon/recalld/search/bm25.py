"""Scores passages and turns with BM25, from the terms' lists of ids alone."""

import json
import math
from typing import NamedTuple

import apsw
import numpy as np
from numpy.typing import NDArray

from recalld.index.frequent_terms import Ids
from recalld.index.passages import KIND_SHIFT, TURN_SHIFT, typical_size
from recalld.index.postings import Postings
from recalld.transcripts.model import Kind

Scores = NDArray[np.float64]

K1 = 1.2
PASSAGE_B = 0.3
TURN_B = 0.8
TURN_SHARE = 0.5
BURSTINESS = 0.3
UNSEEN = 8
MEASURED_TURNS = 100
MATCHES_KEPT = 24
TYPICAL_PASSAGE_CHARS = 400

KIND_WEIGHTS = {
    Kind.TASK: 0.8,
    Kind.REPORT: 0.6,
    Kind.SUMMARY: 0.7,
    Kind.EDIT: 0.7,
    Kind.CALL: 0.5,
    Kind.RESULT: 0.7,
    Kind.THINKING: 0.8,
}
_KIND_WEIGHT = np.array([KIND_WEIGHTS.get(kind, 1.0) for kind in Kind])
_RELATIVE_SIZE = np.array([min(typical_size(n) / TYPICAL_PASSAGE_CHARS, 4) for n in range(16)])
_TAG = 255  # the bits of an id that hold its kind and size


def idf(holding: int, total: float, unseen: float = UNSEEN) -> float:
    """As if some more lacked the term, or the one subject of a tiny index would weigh nothing."""
    return math.log(1 + (max(total - holding, 0) + unseen) / (holding + 0.5))


def saturated(frequencies: Scores | float, relative_lengths: Scores, b: float) -> Scores:
    """Each further mention adds less, and a longer text needs more. `b` says how much more."""
    return frequencies * (K1 + 1) / (frequencies + K1 * (1 - b + b * relative_lengths))


_TAG_WEIGHT = np.outer(_KIND_WEIGHT, saturated(1, _RELATIVE_SIZE, PASSAGE_B)).ravel()


class Term(NamedTuple):
    text: str
    asked: float  # its weight in the question
    ids: Ids  # of the passages that hold it
    turns: Ids
    frequencies: Scores  # in each of `turns`
    weight: float  # `asked`, times its rarity among passages
    turn_weight: float

    def within(self, turns: Ids) -> "Term":
        """Keep its weights, and its passages in these turns, which ascend."""
        places = look_up(self.turns, turns)
        places = places[places >= 0]
        kept = self.turns[places]
        starts, ends = self.ids.searchsorted([kept << TURN_SHIFT, kept + 1 << TURN_SHIFT])
        sizes = ends - starts
        ids = self.ids[np.repeat(ends - sizes.cumsum(), sizes) + np.arange(sizes.sum())]
        return self._replace(ids=ids, turns=kept, frequencies=self.frequencies[places])


class _Scored:
    """The matching passages of some turns, and how well each turn matches by their ids alone."""

    def __init__(self, terms: list[Term], among: list[int] | None) -> None:
        if among is not None:
            wanted = np.unique(np.array(among, np.int64))
            terms = [term.within(wanted) for term in terms]
        self.ids, self.held = _sum_by([(term.ids, term.weight) for term in terms])
        self.scores = self.held * _TAG_WEIGHT.take(self.ids & _TAG)
        self.turns, starts = runs(self.ids >> TURN_SHIFT)
        self.best = np.maximum.reduceat(self.scores, starts) if len(self.ids) else self.held
        _, spread = _sum_by([(term.turns, term.turn_weight) for term in terms])
        self.rough = self.best + TURN_SHARE * spread

    def best_turns(self, count: int) -> list[int]:
        return list(map(int, self.turns[top(self.rough, count)]))


class Matches:
    """Every passage that holds any of some terms, and the turns that they are in.

    All history says how rare a term is, but only the turns in scope are scored unasked.
    """

    def __init__(
        self,
        db: apsw.Connection,
        postings: Postings,
        terms: dict[str, float],
        in_scope: list[int] | None,
    ) -> None:
        self._db = db
        self.turn_count, length = db.execute("SELECT turns, length FROM totals").get
        self._typical_length = max(1, length / max(1, self.turn_count))
        self.passage_count = max(self.turn_count, length / TYPICAL_PASSAGE_CHARS)
        self.terms = [self._term(text, asked, postings.of(text)) for text, asked in terms.items()]
        self.weights = {term.text: term.weight for term in self.terms}
        self._in_scope = None if in_scope is None else set(in_scope)
        scored = self._scored = _Scored(self.terms, in_scope)
        self._beyond: dict[int, _Scored] = {}  # by turn

        # Only the turns that look best by their ids alone have their lengths read.
        chosen = top(scored.rough, MEASURED_TURNS)
        self._measured = scored.turns[chosen]
        whole = self.turn_scores(self.frequencies(self._measured), self._lengths(self._measured))
        self._first_pass = TURN_SHARE * scored.best[chosen] + whole
        self._best_rough = float(scored.rough[chosen].max(initial=0)) or 1
        self.best_passage = float(scored.best[chosen].max(initial=0)) or 1
        self.best_turn = float(whole.max(initial=0)) or 1

    def best_turns(self, count: int) -> list[int]:
        """Return the best of the turns in scope."""
        if count > MEASURED_TURNS:
            return self._scored.best_turns(count)
        return list(map(int, self._measured[top(self._first_pass, count)]))

    def best_among(self, turns: list[int], count: int) -> list[int]:
        return _Scored(self.terms, turns).best_turns(count) if turns else []

    def rough_share(self, turn: int) -> float:
        """Tell how well any turn matches, where the best has 1."""
        scored = self._with(turn)
        at = scored.turns.searchsorted(turn)
        found = at < len(scored.turns) and scored.turns[at] == turn
        return float(scored.rough[at]) / self._best_rough if found else 0

    def in_turn(self, turn: int) -> tuple[Ids, Scores]:
        """Return a turn's matching passages, best first, and the weight of the terms in each."""
        scored = self._with(turn)
        start, end = scored.ids.searchsorted([turn << TURN_SHIFT, turn + 1 << TURN_SHIFT])
        order = start + (-scored.scores[start:end]).argsort(kind="stable")[:MATCHES_KEPT]
        return scored.ids[order], scored.held[order]

    def frequencies(self, turns: Ids) -> Scores:
        """Return a row for each turn, with the number of its passages that hold each term."""
        columns = [np.append(t.frequencies, 0)[look_up(t.turns, turns)] for t in self.terms]
        return np.array(columns).reshape(len(self.terms), len(turns)).T

    def turn_scores(self, frequencies: Scores, lengths: Scores) -> Scores:
        counts = saturated(frequencies, lengths[:, None] / self._typical_length, TURN_B)
        scores: Scores = (counts * [term.turn_weight for term in self.terms]).sum(axis=1)
        return scores

    def _with(self, turn: int) -> _Scored:
        if self._in_scope is None or turn in self._in_scope:
            return self._scored
        if turn not in self._beyond:
            self._beyond[turn] = _Scored(self.terms, [turn])
        return self._beyond[turn]

    def _lengths(self, turns: Ids) -> Scores:
        sql = (
            "SELECT length FROM json_each(?) AS wanted CROSS JOIN turns ON turns.id = wanted.value"
        )
        rows = self._db.execute(sql, (json.dumps(turns.tolist()),))
        return np.array([length for (length,) in rows], np.float64)

    def _term(self, text: str, asked: float, ids: Ids) -> Term:
        turns, starts = runs(ids >> TURN_SHIFT)
        weights = _KIND_WEIGHT.take(kinds_of(ids))
        frequencies = np.add.reduceat(weights, starts) if len(ids) else weights
        rarity = idf(len(ids), self.passage_count)
        # A subject comes up again and again in its turns; "exactly" is as rare, but comes once.
        weight = asked * ((len(ids) + 2) / (len(turns) + 1) / 2) ** BURSTINESS
        turn_weight = weight * idf(len(turns), self.turn_count)
        return Term(text, asked, ids, turns, frequencies, weight * rarity, turn_weight)


def kinds_of(ids: Ids) -> Ids:
    return ids >> KIND_SHIFT & 15


def look_up(ascending: Ids, wanted: Ids) -> Ids:
    """Return where each wanted value stands, or -1."""
    if not len(ascending):
        return np.full(len(wanted), -1)
    places = np.minimum(ascending.searchsorted(wanted), len(ascending) - 1)
    return np.where(ascending[places] == wanted, places, -1)


def runs(ascending: Ids) -> tuple[Ids, Ids]:
    """Return each distinct value, and where it first stands."""
    starts = _firsts(ascending).nonzero()[0]
    return ascending[starts], starts


def top(scores: Scores, count: int) -> Ids:
    """Ties at the edge are all kept, so that the order of indexing decides nothing."""
    if len(scores) <= count:
        return np.arange(len(scores))
    return np.flatnonzero(scores >= np.partition(scores, -count)[-count])


def _sum_by(weighted: list[tuple[Ids, float]]) -> tuple[Ids, Scores]:
    """Return each key of some ascending lists once, with the weight of all that hold it."""
    if not any(len(keys) for keys, _ in weighted):
        return np.empty(0, np.int64), np.empty(0)
    # Each key carries its list's number, as sorting values is much quicker than sorting places.
    bits = len(weighted).bit_length()
    merged = np.concatenate([keys << bits | number for number, (keys, _) in enumerate(weighted)])
    merged.sort(kind="stable")  # merges the sorted runs
    weights = np.array([weight for _, weight in weighted]).take(merged & (1 << bits) - 1)
    merged >>= bits
    is_first = _firsts(merged)
    sums = np.bincount(is_first.cumsum(), weights)[1:]
    return merged.compress(is_first), np.asarray(sums, np.float64)


def _firsts(ascending: Ids) -> NDArray[np.bool_]:
    is_first = np.empty(len(ascending), np.bool_)
    is_first[:1] = True
    np.not_equal(ascending[1:], ascending[:-1], out=is_first[1:])
    return is_first
