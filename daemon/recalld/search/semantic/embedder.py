"""Gives each turn one vector, from how it starts and how it ends."""

import re

import apsw

from recalld.history.messages import last_message, request
from recalld.search.semantic.space import Space
from recalld.search.semantic.store import Store, key_of
from recalld.transcripts.model import Kind

REQUEST_CHARS = 300
REPLY_CHARS = 600
SHORTEST_GIST = 20
_READ_CHARS = 6000

# Code and logs mean little to a sentence model.
_NOT_PROSE = re.compile(
    r"(?s)```\w*\n(?:(?!```\w).)*?\n[ \t]*```"  # code
    r"|https?://\S+|(?<=\])\([^)\s]*\)"  # links
    r"|(?<![\w.~-])[\w.~-]*(?:/[\w.@-]+)+/"  # the folders of a path
)
_MARKUP = re.compile(r"[\s*`#|\[\]\u2500-\u257f]+|[-=]{2,}")
_TURNS = "SELECT id, passages FROM turns WHERE origin != 'summary' ORDER BY started"


class Embedder:
    def __init__(self, store: Store, space: Space) -> None:
        self._store, self.space = store, space
        self._reached: dict[int, int] = {}  # by turn, how many passages it had
        self._keys: dict[int, int] = {}  # by turn, of its vector in the store
        self._behind: list[tuple[int, int]] = []
        self._totals = (0, 0)

    @property
    def remaining(self) -> int:
        """How many turns are known to be waiting."""
        return len(self._behind)

    def look(self, db: apsw.Connection) -> None:
        """Queue the turns that have grown, so that the newest is done first."""
        totals = db.execute("SELECT turns, passages FROM totals").get
        if totals != self._totals:
            self._totals, rows = totals, db.execute(_TURNS)
            self._behind = [(turn, end) for turn, end in rows if self._reached.get(turn, 0) < end]

    def read_next(self, db: apsw.Connection) -> str:
        return gist_of(db, self._behind[-1][0])

    def embed(self, gist: str) -> None:
        """Take what `read_next` gave. This is the slow part, and needs no hold on the index."""
        turn, end = self._behind[-1]
        if gist and (key := key_of(gist)) != self._keys.get(turn):
            self.space.put(turn, self._store.vector_of(gist))
            if turn in self._keys:  # it has a later reply now
                self._store.remove(self._keys[turn])
            self._keys[turn] = key
        self._reached[turn] = end
        self._behind.pop()


def embedded_texts(db: apsw.Connection) -> list[str]:
    return [gist_of(db, turn) for turn, _ in list(db.execute(_TURNS))]


def gist_of(db: apsw.Connection, turn: int) -> str:
    """Return the start of its request and of its last reply; nothing if they say too little."""
    reply = last_message(db, turn, [Kind.REPLY, Kind.PLAN])
    asked, answered = prose_of(request(db, turn)), prose_of(reply.text) if reply else ""
    gist = f"{asked[:REQUEST_CHARS]} {answered[:REPLY_CHARS]}".strip()
    return gist if len(gist) >= SHORTEST_GIST else ""


def prose_of(text: str) -> str:
    return " ".join(_MARKUP.sub(" ", _NOT_PROSE.sub(" ", text[:_READ_CHARS])).split())
