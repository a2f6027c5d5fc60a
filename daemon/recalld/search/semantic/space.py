"""The vectors of the index's turns, in memory, and which of them lie near a question."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recalld.search.bm25 import top
from recalld.search.semantic.model import Vector

COMPARED_PER_TURN_KEPT = 4
RELATED = 0.22  # below this cosine, texts have nothing to do with each other


class Likeness(NamedTuple):
    """Cosines with a question."""

    whole: float
    best: float
    passage: int  # the id of the best one

    @property
    def mean(self) -> float:
        return (self.whole + self.best) / 2


class _Turn(NamedTuple):
    row: int
    ids: list[int]
    vectors: Vector
    lengths: NDArray[np.float32]
    total: NDArray[np.float64]


class Space:
    """One thread adds, and any may ask."""

    def __init__(self, size: int) -> None:
        self._lock = threading.Lock()
        self._turns: dict[int, _Turn] = {}
        self._centres = np.zeros((64, size), np.float32)
        self.passages = 0

    def add(self, turn: int, ids: list[int], vectors: list[Vector], weights: list[float]) -> None:
        """A passage's id comes once for each of its pieces."""
        added = np.array(vectors)
        lengths = np.linalg.norm(added.astype(np.float32), axis=1)
        with self._lock:
            empty = _Turn(len(self._turns), [], added[:0], lengths[:0], np.zeros(added.shape[1]))
            old = self._turns.get(turn, empty)
            total = sum(
                (v * (w / n) for v, w, n in zip(added, weights, lengths.tolist(), strict=True)),
                old.total,
            )
            if old.row == len(self._centres):
                self._centres = np.concatenate([self._centres, np.zeros_like(self._centres)])
            self._centres[old.row] = total / np.linalg.norm(total)
            together = np.concatenate([old.vectors, added]), np.append(old.lengths, lengths)
            self._turns[turn] = _Turn(old.row, old.ids + ids, *together, total)
            self.passages += len(set(ids))

    def near(self, vector: Vector, eligible: set[int] | None, count: int) -> list[int]:
        """Whole turns are compared first, and passages only for the nearest of those."""
        with self._lock:
            turns = np.fromiter(self._turns, np.int64)
            cosines = np.einsum("ij,j->i", self._centres[: len(turns)], _unit(vector))
        if eligible is not None:
            allowed = np.isin(turns, list(eligible))
            turns, cosines = turns[allowed], cosines[allowed]
        alike = self.likeness(vector, turns[top(cosines, COMPARED_PER_TURN_KEPT * count)].tolist())
        means = np.array([likeness.mean for likeness in alike.values()])
        nearest = top(means, count)
        return list(map(int, np.fromiter(alike, np.int64)[nearest[means[nearest] >= RELATED]]))

    def likeness(self, vector: Vector, turns: list[int]) -> dict[int, Likeness]:
        unit, alike = _unit(vector), {}
        with self._lock:
            for turn in filter(self._turns.__contains__, turns):
                held = self._turns[turn]
                cosines = np.einsum("ij,j->i", held.vectors, unit) / held.lengths
                best, whole = cosines.argmax(), float(self._centres[held.row] @ unit)
                alike[turn] = Likeness(whole, float(cosines[best]), held.ids[best])
        return alike


class SemanticQuery(NamedTuple):
    """A question's place in a space."""

    space: Space
    vector: Vector


def _unit(vector: Vector) -> NDArray[np.float32]:
    floats = vector.astype(np.float32)
    unit: NDArray[np.float32] = floats / np.linalg.norm(floats)
    return unit
