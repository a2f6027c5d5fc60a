"""Reads the ends of sessions and turns, at a cost that does not depend on their length."""

import json
from collections.abc import Collection, Iterator
from typing import NamedTuple

import apsw

from recalld.history.citations import find_session, working_folder
from recalld.history.scope import LAST_ACTIVE
from recalld.history.view import kind_mask
from recalld.index.passages import KIND_BIT, kind_of, turn_range
from recalld.language.wording import subject_terms
from recalld.transcripts.authorship import without_quotations, without_quoted_lines
from recalld.transcripts.model import Kind

REQUEST_KINDS = (Kind.PROMPT, Kind.PLAN)
ACTION_KINDS = (Kind.COMMAND, Kind.EDIT, Kind.CALL, Kind.PLAN)
COMPACT = "/compact "  # its words are for the summary, and ask for no work
_MESSAGE_PASSAGES = 24
_OPENING_TURNS = 6


class Turn(NamedTuple):
    id: int
    session_id: str
    turn_id: str
    origin: str
    branch: str
    started: int

    @property
    def recall_id(self) -> str:
        return f"{self.session_id}:{self.turn_id}"


class Message(NamedTuple):
    id: int  # of its first passage
    text: str


TURN_COLUMNS = "turns.id, sessions.uuid, turns.uuid, origin, branch, turns.started"


def identify(db: apsw.Connection, prefix: str) -> tuple[str, str]:
    """Return a session's whole id and its folder. One that is not indexed keeps the id given."""
    sql = "SELECT machine, agent, uuid FROM sessions WHERE id = ?"
    key = db.execute(sql, (find_session(db, prefix),)).get
    return (key[2], working_folder(db, key) or "") if key else (prefix, "")


def newest_sessions(db: apsw.Connection, folders: list[int]) -> Iterator[int]:
    """Yield the sessions that ended in these folders, newest first."""
    rows = db.execute(
        f"""SELECT id FROM sessions WHERE (
               SELECT folder FROM turns
               WHERE id = (SELECT max(turn) FROM copies WHERE session = sessions.id)
           ) IN (SELECT value FROM json_each(?)) ORDER BY {LAST_ACTIVE} DESC, uuid""",
        (json.dumps(folders),),
    )
    return (id for (id,) in list(rows))


def user_turns(db: apsw.Connection, session: int, count: int, newest: bool) -> list[Turn]:
    """Return the first or the last few turns that the user opened, from that end."""
    rows = db.execute(
        f"""SELECT {TURN_COLUMNS} FROM sessions CROSS JOIN turns INDEXED BY turns_by_start
            WHERE sessions.id = ?1 AND turns.started BETWEEN sessions.started AND sessions.ended
              AND origin = 'user'
              AND EXISTS (SELECT 1 FROM copies WHERE turn = turns.id AND session = ?1)
            ORDER BY turns.started {"DESC" if newest else "ASC"} LIMIT ?2""",
        (session, count),
    )
    return list(map(Turn._make, rows))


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
    return "" if first is None else _message(db, turn, first).text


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
    return None if first is None else _message(db, turn, first)


def went_on_after(db: apsw.Connection, turn: int, reply: Message) -> bool:
    """Tell whether a turn's last reply was not its conclusion, but a remark along the way."""
    call = last_message(db, turn, ACTION_KINDS)
    return bool(call and call.id > reply.id)


def _message(db: apsw.Connection, turn: int, first: int) -> Message:
    rows = db.execute(
        "SELECT part, text FROM passages WHERE id BETWEEN ? AND ? LIMIT ?",
        (first, turn_range(turn)[1], _MESSAGE_PASSAGES),
    )
    texts: list[str] = []
    for part, text in list(rows):
        if part != len(texts):
            break
        texts.append(text or "")
    whole = "".join(texts)
    if kind_of(first) is Kind.PROMPT and not whole.startswith("! "):
        return Message(first, without_quotations(whole))
    return Message(first, without_quoted_lines(whole) if kind_of(first) is Kind.REPLY else whole)
