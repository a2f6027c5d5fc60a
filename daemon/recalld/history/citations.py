"""Names turns and sessions: from an id that a user typed, and to the facts that cite one."""

import json
from collections.abc import Iterable
from typing import NamedTuple

import apsw

from recalld.errors import BadRequest, NotFound
from recalld.history.scope import COPIES, Scope

TITLE = """coalesce(
    nullif(sessions.chosen_title, ''),
    nullif(sessions.generated_title, ''),
    (SELECT title FROM copies c CROSS JOIN record_titles USING (turn)
     WHERE c.session = sessions.id ORDER BY c.start DESC, title LIMIT 1),
    (SELECT name FROM copies c CROSS JOIN turns t ON t.id = c.turn
     WHERE c.session = sessions.id AND name != ''
     ORDER BY origin != 'user', t.started, t.uuid LIMIT 1),
    '')"""
# Copies share their times, so the original is the unmarked one, or else the one that ended first.
_EARLIEST_FIRST = "copies.forked, sessions.started, sessions.ended, sessions.uuid, machine"


class Citation(NamedTuple):
    turn: int
    turn_id: str
    name: str
    origin: str
    subagent: str
    branch: str
    started: int
    project: str
    session: int
    session_id: str
    agent: str
    machine: str
    purged: int

    @property
    def recall_id(self) -> str:
        return f"{self.session_id}:{self.turn_id}"


def cite(db: apsw.Connection, turns: Iterable[int], scope: Scope) -> dict[int, Citation]:
    """Describe each turn by the earliest session in scope that holds it."""
    rows = db.execute(
        f"""SELECT turns.id, turns.uuid, name, origin, subagent, branch, turns.started, project,
                   sessions.id, sessions.uuid, agent, machine, purged
            FROM json_each(:turns) AS wanted
            CROSS JOIN turns ON turns.id = wanted.value
            CROSS JOIN copies ON copies.turn = turns.id
            CROSS JOIN sessions ON sessions.id = copies.session
            CROSS JOIN folders ON folders.id = turns.folder
            WHERE {scope.where} ORDER BY {_EARLIEST_FIRST}""",
        {**scope.values, "turns": json.dumps(list(turns))},
    )
    citations: dict[int, Citation] = {}
    for row in rows:
        citations.setdefault(row[0], Citation(*row))
    return citations


def session_title(db: apsw.Connection, session: int) -> str:
    title: str = db.execute(f"SELECT {TITLE} FROM sessions WHERE id = ?", (session,)).get
    return title


def within_session(session: int) -> Scope:
    return Scope("this", conditions=["sessions.id = :session"], values={"session": session})


def find_session(db: apsw.Connection, prefix: str) -> int | None:
    """Return the session with this id or unique prefix, preferring the copy that ends last."""
    rows = db.execute(
        """SELECT uuid, id FROM sessions WHERE uuid >= ?1 AND uuid < ?1 || char(1114111)
           ORDER BY uuid, ended DESC, purged LIMIT 20""",
        (prefix,),
    )
    return _only(prefix, "sessions", rows)


def find_turn(db: apsw.Connection, id: str) -> Citation:
    """Resolve `SESSION:TURN` or `TURN`; each may be a unique prefix."""
    session, _, turn = id.rpartition(":")
    scope = Scope()
    if db.execute("SELECT 1 FROM sessions WHERE uuid = ? LIMIT 1", (session,)).get:
        scope.require("sessions.uuid = :session", session=session)
    else:
        scope.require("substr(sessions.uuid, 1, length(:session)) = :session", session=session)
    rows = db.execute(
        f"""SELECT DISTINCT turns.uuid, turns.id FROM {COPIES}
            WHERE turns.uuid >= :turn AND turns.uuid < :turn || char(1114111) AND {scope.where}
            ORDER BY turns.uuid LIMIT 20""",
        {**scope.values, "turn": turn},
    )
    found = _only(turn, "turns", rows)
    if found is None:
        raise NotFound(f"nothing has the id {id!r}; `recallctl sessions` lists what there is")
    return cite(db, [found], scope)[found]


def _only(prefix: str, what: str, rows: Iterable[tuple[str, int]]) -> int | None:
    matches = list(rows)
    if not matches or not prefix:
        return None
    names = list(dict.fromkeys(name for name, _ in matches))
    if len(names) > 1 and names[0] != prefix:
        raise BadRequest(f"{prefix!r} starts several {what} ({', '.join(names[:3])}); type more")
    return matches[0][1]


def working_folder(db: apsw.Connection, key: tuple[str, str, str]) -> str | None:
    """Return the folder in which a session (machine, agent, id) last worked."""
    folder: str | None = db.execute(
        f"""SELECT path FROM {COPIES} JOIN folders ON folders.id = turns.folder
            WHERE (machine, agent, sessions.uuid) = (?, ?, ?) AND origin = 'user'
            ORDER BY turns.started DESC LIMIT 1""",
        key,
    ).get
    return folder
