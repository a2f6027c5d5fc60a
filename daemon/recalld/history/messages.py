"""What was said in a turn: its stored passages, joined into messages.

`request`, `last_message` and `stopped_midway` read one end of a turn, at a cost that does not
depend on its length.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import apsw

from recalld.history.scope import COPIES, Scope
from recalld.history.turns import Turn, user_turns
from recalld.history.view import History, StoredPassage, kind_mask
from recalld.index.passages import KIND_BIT, turn_range
from recalld.language.authorship import without_quotations, without_quoted_lines
from recalld.language.wording import subject_terms
from recalld.transcripts.model import Kind

REQUEST_KINDS = (Kind.PROMPT, Kind.PLAN)
ACTION_KINDS = (Kind.COMMAND, Kind.EDIT, Kind.CALL, Kind.PLAN)
USERS_WORDS = (Kind.PROMPT, Kind.REJECTION, Kind.ANSWER)
COMPACT = "/compact "  # its words are for the summary, and ask for no work
_OPENING_TURNS = 6
_MESSAGE_PASSAGES = 24


class Message(NamedTuple):
    kind: Kind
    text: str


def messages(history: History, turn: int, kinds: Collection[Kind]) -> list[Message]:
    return _joined(history.passages(turn, kinds))


def texts(history: History, turn: int, kinds: Collection[Kind]) -> list[str]:
    return [message.text for message in messages(history, turn, kinds)]


def objecting_passages(db: apsw.Connection, scope: Scope) -> list[str]:
    """Return how the user's messages start, oldest first, in turns that may rule a thing out."""
    turns = db.execute(
        f"""SELECT DISTINCT turns.id FROM {COPIES} WHERE {scope.where} AND origin = 'user'
            AND EXISTS (SELECT 1 FROM cues
                        WHERE cues.turn = turns.id AND cue IN ('pattern', 'reversal'))
            ORDER BY turns.started""",
        scope.values,
    )
    sql = f"SELECT text FROM passages WHERE id BETWEEN ? AND ? AND {KIND_BIT} & ? AND part = 0"
    return [
        text
        for (turn,) in list(turns)
        for (text,) in db.execute(sql, (*turn_range(turn), kind_mask(USERS_WORDS)))
    ]


def opening_request(db: apsw.Connection, session: int) -> tuple[Turn, str] | None:
    return telling_request(db, user_turns(db, session, _OPENING_TURNS, newest=False))


def telling_request(db: apsw.Connection, turns: list[Turn]) -> tuple[Turn, str] | None:
    """Return the first of these turns whose prompt has a subject, with that prompt."""
    fallback = None
    for turn in turns:
        text = request(db, turn.id)
        if text.startswith(COMPACT):
            continue
        terms = len(subject_terms(text[:200]))
        if terms >= 2 and not text.startswith("! "):
            return turn, text
        if terms:
            fallback = fallback or (turn, text)
    return fallback


def request(db: apsw.Connection, turn: int) -> str:
    """Return what the user asked, without what they only quoted."""
    first = db.execute(
        f"""SELECT id FROM (SELECT id FROM passages WHERE id BETWEEN ? AND ? LIMIT 1)
           WHERE {KIND_BIT} & ?""",
        (*turn_range(turn), kind_mask(REQUEST_KINDS)),
    ).get
    return "" if first is None else _own_words(db, turn, first).text


def last_message(
    db: apsw.Connection, turn: int, kinds: Collection[Kind], before: int | None = None
) -> Message | None:
    lowest, highest = turn_range(turn)
    first = db.execute(
        f"""SELECT id FROM (SELECT id, part FROM passages WHERE id BETWEEN ? AND ?
                           ORDER BY id DESC LIMIT 200)
           WHERE {KIND_BIT} & ? AND part = 0 ORDER BY id DESC LIMIT 1""",
        (lowest, before or highest, kind_mask(kinds)),
    ).get
    return None if first is None else _own_words(db, turn, first)


def stopped_midway(db: apsw.Connection, turn: int) -> bool:
    """Tell whether a turn's last reply was not its conclusion, but a remark along the way."""
    last = last_message(db, turn, [Kind.REPLY, *ACTION_KINDS])
    return bool(last and last.kind is not Kind.REPLY)


def _own_words(db: apsw.Connection, turn: int, first: int) -> Message:
    """Return the message that starts at a passage, without what it only quotes."""
    rows = db.execute(
        "SELECT id, part, coalesce(text, '') FROM passages WHERE id BETWEEN ? AND ? LIMIT ?",
        (first, turn_range(turn)[1], _MESSAGE_PASSAGES),
    )
    kind, whole = _joined(map(StoredPassage._make, rows))[0]
    if kind is Kind.PROMPT and not whole.startswith("! "):
        return Message(kind, without_quotations(whole))
    return Message(kind, without_quoted_lines(whole) if kind is Kind.REPLY else whole)


def _joined(passages: Iterable[StoredPassage]) -> list[Message]:
    """Put passages back together into the messages that they were cut from."""
    found: list[tuple[Kind, list[str]]] = []
    for passage in passages:
        if passage.part == 0 or not found:
            found.append((passage.kind, []))
        found[-1][1].append(passage.text)
    return [Message(kind, "".join(parts)) for kind, parts in found]
