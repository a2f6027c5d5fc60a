"""The vector of each of the index's turns, in memory, and which of them lie near a question."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recalld.search.bm25 import top
from recalld.search.semantic.model import Model, Vector

RELATED = 0.22  # below this cosine, texts have nothing to do with each other
QUESTION_CHARS = 1000

Direction = NDArray[np.float32]  # of length 1


class Space:
    """One thread adds, and any may ask."""

    def __init__(self, size: int) -> None:
        self._lock = threading.Lock()
        self._rows: dict[int, int] = {}  # by turn
        self._directions = np.zeros((64, size), np.float32)

    def __len__(self) -> int:
        return len(self._rows)

    def put(self, turn: int, vector: Vector) -> None:
        with self._lock:
            row = self._rows.setdefault(turn, len(self._rows))
            if row == len(self._directions):
                self._directions = np.concatenate([self._directions, self._directions])
            self._directions[row] = _direction(vector)

    def near(self, direction: Direction, eligible: set[int] | None, count: int) -> list[int]:
        with self._lock:
            turns = np.fromiter(self._rows, np.int64)
            cosines = np.einsum("ij,j->i", self._directions[: len(turns)], direction)
        kept = cosines >= RELATED
        if eligible is not None:
            kept &= np.isin(turns, list(eligible))
        return list(map(int, turns[kept][top(cosines[kept], count)]))

    def likeness(self, direction: Direction, turn: int) -> float | None:
        """Return the cosine, if the turn has been embedded."""
        with self._lock:
            row = self._rows.get(turn)
            return None if row is None else float(self._directions[row] @ direction)


class SemanticQuery(NamedTuple):
    """A question's place in a space."""

    space: Space
    direction: Direction


def place_question(model: Model, space: Space, wordings: Iterable[str]) -> SemanticQuery | None:
    """Several wordings lie at their centre."""
    understood = (text[:QUESTION_CHARS] for text in wordings if model.understands(text))
    directions = [_direction(model.embed(text)) for text in understood]
    return SemanticQuery(space, _direction(np.sum(directions, axis=0))) if directions else None


def _direction(vector: Vector | Direction) -> Direction:
    floats = vector.astype(np.float32)
    direction: Direction = floats / np.linalg.norm(floats)
    return direction
