"""Finds where a discussion was settled, a few turns on in its session."""

from typing import NamedTuple

import apsw

from recalld.history.messages import last_message, request
from recalld.language.cue_words import STRONG
from recalld.language.statements import statements, typed_statements
from recalld.language.wording import shared_terms, topic
from recalld.transcripts.model import Kind

TURNS_FOLLOWED = 6
READ_CHARS = 1000
SHARED_TERMS = 3
SHARED_PART = 0.3  # of the settling sentence's terms


class Conclusion(NamedTuple):
    turn: int
    length: int  # of that turn
    text: str


def conclusion_of(db: apsw.Connection, turn: int) -> Conclusion | None:
    """Return the last sentence that makes a choice in the words of this turn."""
    rows = db.execute(
        """SELECT id, length FROM (
               SELECT id, length, next.start FROM copies AS here
               CROSS JOIN copies AS next ON next.file = here.file AND next.start > here.start
               CROSS JOIN turns ON id = next.turn
               WHERE here.turn = ?1 AND origin = 'user'
                 AND here.file = (SELECT file FROM copies WHERE turn = ?1 ORDER BY forked LIMIT 1)
                 AND folder = (SELECT folder FROM turns WHERE id = ?1)
               ORDER BY next.start LIMIT ?2)
           WHERE EXISTS (
               SELECT 1 FROM cues WHERE turn = id AND cue = 'decision' AND strength >= ?3)
           ORDER BY start DESC""",
        (turn, TURNS_FOLLOWED, STRONG),
    )
    for later, length in list(rows):
        said = typed_statements(request(db, later)) + statements(_closing(db, later), "agent")
        for choice in (each for each in reversed(said) if each.choosing and not each.is_open):
            terms = topic(choice.text)
            shared = shared_terms(f"{request(db, turn)[:READ_CHARS]}\n{_closing(db, turn)}", terms)
            if len(shared) >= max(SHARED_TERMS, SHARED_PART * len(terms)):
                return Conclusion(later, length, choice.text)
    return None


def _closing(db: apsw.Connection, turn: int) -> str:
    reply = last_message(db, turn, [Kind.REPLY])
    return reply.text[:READ_CHARS] if reply else ""
