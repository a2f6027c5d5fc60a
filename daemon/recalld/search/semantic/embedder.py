"""Cuts prose into pieces, and embeds those of the turns that have no vectors yet."""

import re

import apsw

from recalld.history.view import kind_mask
from recalld.index.passages import (
    KIND_SHIFT,
    MAX_POSITION,
    passage_id,
    position_of,
    split,
    turn_range,
)
from recalld.search import fields
from recalld.search.semantic.space import Space
from recalld.search.semantic.store import Store
from recalld.transcripts.model import Kind

PASSAGES_PER_STEP = 16
PARTS_EMBEDDED = 8  # the rest of a message this long is pasted matter

# Prose alone: code and logs mean little to a sentence model, summaries repeat other turns, and
# a short reply such as "Let me check:" only announces a tool call.
_PROSE = kind_mask(fields.PROMPT | {Kind.PLAN, Kind.REPLY})
_WORTH_EMBEDDING = f"""1 << (id >> {KIND_SHIFT} & 15) & {_PROSE}
    AND part < {PARTS_EMBEDDED}
    AND length(text) >= 20
    AND NOT (id >> {KIND_SHIFT} & 15 = {Kind.REPLY:d} AND length(text) < 200
             AND (text LIKE '%:' OR text LIKE '%let me %'))"""

PIECE_CHARS = 320
SHORTEST_PIECE = 20

_NOT_PROSE = re.compile(
    r"(?s)```\w*\n(?:(?!```\w).)*?\n[ \t]*```"  # code
    r"|https?://\S+|(?<=\])\([^)\s]*\)"  # links
    r"|(?<![\w.~-])[\w.~-]*(?:/[\w.@-]+)+/"  # the folders of a path
)
_MARKUP = re.compile(r"[\s*`#|\[\]\u2500-\u257f]+|[-=]{2,}")


class Embedder:
    def __init__(self, store: Store, space: Space) -> None:
        self._store, self.space = store, space
        self._reached: dict[int, int] = {}  # by turn, the position of the next passage
        self._behind: list[tuple[int, int]] = []
        self._totals = (0, 0)

    @property
    def remaining(self) -> int:
        """How many turns are known to be waiting."""
        return len(self._behind)

    def look(self, db: apsw.Connection) -> None:
        """Queue the turns that have grown, so that the newest is done first."""
        totals = db.execute("SELECT turns, passages FROM totals").get
        if totals == self._totals:
            return
        self._totals = totals
        rows = db.execute("SELECT id, passages FROM turns ORDER BY started")
        self._behind = [(turn, end) for turn, end in rows if self._reached.get(turn, 0) < end]

    def read_next(self, db: apsw.Connection) -> list[tuple[int, str]]:
        turn, _ = self._behind[-1]
        first = passage_id(turn, min(self._reached.get(turn, 0), MAX_POSITION), 0)
        sql = (
            f"SELECT id, text FROM passages WHERE id BETWEEN ? AND ? AND {_WORTH_EMBEDDING} LIMIT ?"
        )
        return list(db.execute(sql, (first, turn_range(turn)[1], PASSAGES_PER_STEP)))

    def embed(self, passages: list[tuple[int, str]]) -> None:
        """Take what `read_next` gave. This is the slow part, and needs no hold on the index."""
        turn, end = self._behind[-1]
        if cut := [(id, piece) for id, text in passages for piece in pieces(text)]:
            ids, texts = [id for id, _ in cut], [piece for _, piece in cut]
            weights = [len(text) ** 0.5 for text in texts]
            self.space.add(turn, ids, self._store.vectors_of(texts), weights)
        if passages:
            self._reached[turn] = position_of(passages[-1][0]) + 1
        if len(passages) < PASSAGES_PER_STEP:
            self._reached[turn] = max(end, self._reached.get(turn, 0))
            self._behind.pop()


def embedded_texts(db: apsw.Connection) -> list[str]:
    rows = db.execute(f"SELECT text FROM passages WHERE {_WORTH_EMBEDDING}")
    return [piece for (text,) in rows for piece in pieces(text)]


def pieces(passage: str) -> list[str]:
    cut = split(_NOT_PROSE.sub(" ", passage), PIECE_CHARS)
    plain = (" ".join(_MARKUP.sub(" ", piece).split()) for piece in cut)
    return [piece for piece in plain if len(piece) >= SHORTEST_PIECE]
