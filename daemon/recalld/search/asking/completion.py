"""Finishes a word that is still being typed. The index knows only whole words."""

import re
from collections import Counter

import apsw

from recalld.language.terms import stems

SHORTEST_START = 3
_LONGEST_ENDING = 5  # a start can be longer than its word's stem: "migratio" and "migrat"
_POSTINGS_COUNTED = 20_000
_PASSAGES_READ = 30
_COMMON = 20  # a word in this many times fewer passages than its completion is itself a fragment


def complete_word(db: apsw.Connection, start: str) -> str | None:
    """Return the commonest word with this start, unless the start is a word itself."""
    if len(start) < SHORTEST_START or not (start.isascii() and start.isalpha()):
        return None
    start = start.lower()
    sql = "SELECT count(*) FROM (SELECT 1 FROM vocabulary WHERE term = ? LIMIT ?)"
    as_word = db.execute(sql, (stems([start])[0], _POSTINGS_COUNTED)).get
    for length in range(len(start), max(SHORTEST_START, len(start) - _LONGEST_ENDING) - 1, -1):
        term, count = _commonest_term(db, start[:length])
        if count > _COMMON * as_word and (word := _as_written(db, term, start)):
            return None if word == start else word
    return None


def _commonest_term(db: apsw.Connection, start: str) -> tuple[str, int]:
    found: tuple[str, int] | None = db.execute(
        """SELECT term, count(*)
           FROM (SELECT term FROM vocabulary WHERE term >= ?1 AND term < ?1 || '{' LIMIT ?2)
           GROUP BY term ORDER BY 2 DESC, term LIMIT 1""",
        (start, _POSTINGS_COUNTED),
    ).get
    return found or ("", 0)


def _as_written(db: apsw.Connection, term: str, start: str) -> str | None:
    """A term is a stem, which need not be a word, nor be its own stem."""
    texts = db.execute(
        """SELECT text FROM (SELECT doc FROM vocabulary WHERE term = ? LIMIT ?)
           JOIN passages ON passages.id = doc WHERE text IS NOT NULL""",
        (term, _PASSAGES_READ),
    )
    pattern = re.compile(f"(?<![a-z]){start}[a-z]*")
    words: Counter[str] = Counter(w for (text,) in texts for w in pattern.findall(text.lower()))
    return next((word for word, _ in words.most_common() if stems([word]) == [term]), None)
