"""Finds the sessions that a question calls by the name that their user gave them."""

from functools import lru_cache
from typing import NamedTuple

import apsw

from recalld.history.turns import turns_of
from recalld.language.wording import searched_terms

MOST_SESSIONS = 3
SHARE_OF_QUESTION = 0.6  # less than this, and the name's words are only among the question's


class Named(NamedTuple):
    terms: frozenset[str]  # of the name
    share: float  # of the question's terms that are in it


def named_turns(db: apsw.Connection, text: str, eligible: set[int] | None) -> dict[int, Named]:
    """Return the first turn of each such session that may be shown."""
    sql = "SELECT id, chosen_title FROM sessions WHERE chosen_title != '' ORDER BY ended DESC"
    rows = list(db.execute(sql))
    asked = frozenset(searched_terms(text) if rows else ())
    sessions = [
        (session, Named(terms, shared / len(asked)))
        for session, name in rows
        if (shared := len(asked & (terms := _terms(name))))
        if shared >= SHARE_OF_QUESTION * len(asked) or shared == len(terms) > 1
    ]
    found: dict[int, Named] = {}
    for session, named in sorted(sessions, key=lambda each: -each[1].share):
        turns = (turn.id for turn in turns_of(db, session))
        if first := next((turn for turn in turns if eligible is None or turn in eligible), None):
            found.setdefault(first, named)
        if len(found) == MOST_SESSIONS:
            break
    return found


@lru_cache(maxsize=4096)
def _terms(name: str) -> frozenset[str]:
    return frozenset(searched_terms(name))
