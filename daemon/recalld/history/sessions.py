"""A session, and the ways to find one."""

import json
from typing import NamedTuple

import apsw

from recalld.archive.links import Place
from recalld.archive.names import complete_id, meant_by
from recalld.archive.store import SessionKey
from recalld.history.membership import REPOSITORY, as_repository
from recalld.history.scope import COPIES, LAST_ACTIVE
from recalld.paths import usual_spelling

TITLE = """coalesce(
    nullif(sessions.chosen_title, ''),
    nullif(sessions.generated_title, ''),
    (SELECT title FROM copies c CROSS JOIN record_titles USING (turn)
     WHERE c.session = sessions.id ORDER BY c.start DESC, title LIMIT 1),
    (SELECT name FROM copies c CROSS JOIN turns t ON t.id = c.turn
     WHERE c.session = sessions.id AND name != ''
     ORDER BY origin != 'user', t.started, t.uuid LIMIT 1),
    '')"""
# As typed, and then in any case. Only the first can use an index.
ID_STARTS = (
    "{0} >= :prefix AND {0} < :prefix || char(1114111)",
    "substr({0}, 1, length(:prefix)) = :prefix COLLATE NOCASE",
)
_SESSIONS = """SELECT id, uuid, agent, machine, coalesce(started, 0), coalesce(ended, 0), purged,
                      iif(chosen_title = '', generated_title, chosen_title) FROM sessions"""


class Session(NamedTuple):
    """One machine's copy of a session."""

    id: int  # its row, which a rebuild of the index changes
    session_id: str  # the agent's id for it
    agent: str
    machine: str
    started: int  # 0 if it has no turns
    ended: int
    purged: int
    given_title: str  # by the user or the agent; `session_title` falls back on a prompt

    @property
    def key(self) -> SessionKey:
        return SessionKey(self.machine, self.agent, self.session_id)


def get_session(db: apsw.Connection, id: int) -> Session:
    return Session._make(db.execute(f"{_SESSIONS} WHERE id = ?", (id,)).get)


def all_sessions(db: apsw.Connection) -> list[Session]:
    return list(map(Session._make, db.execute(_SESSIONS)))


def session_copies(db: apsw.Connection, session_id: str) -> list[Session]:
    """Return each machine's copy of a session, first the one that ends last."""
    rows = db.execute(f"{_SESSIONS} WHERE uuid = ? ORDER BY ended DESC, purged", (session_id,))
    return list(map(Session._make, rows))


def find_session(db: apsw.Connection, prefix: str) -> Session | None:
    """Return the session with this id or unique prefix, preferring the copy that ends last."""
    session_id = complete_id(prefix, session_ids_meant(db, prefix), "sessions")
    return session_copies(db, session_id)[0] if session_id else None


def session_ids_meant(db: apsw.Connection, prefix: str) -> list[str]:
    for starts in ID_STARTS:
        sql = f"SELECT uuid FROM sessions WHERE {starts.format('uuid')}"
        if ids := [uuid for (uuid,) in db.execute(sql, {"prefix": prefix})]:
            return meant_by(prefix, ids)
    return []


def sessions_ending_in(db: apsw.Connection, folders: list[int], limit: int) -> list[Session]:
    """Return the sessions whose last turn was in one of these folders, newest first."""
    rows = db.execute(
        f"""{_SESSIONS} WHERE (
               SELECT folder FROM turns
               WHERE id = (SELECT max(turn) FROM copies WHERE session = sessions.id)
           ) IN (SELECT value FROM json_each(?)) ORDER BY {LAST_ACTIVE} DESC, uuid LIMIT ?""",
        (json.dumps(folders), limit),
    )
    return list(map(Session._make, rows))


def session_ids_in(db: apsw.Connection, folders: list[int]) -> list[str]:
    """Return the id of each session that has a turn in one of these folders."""
    rows = db.execute(
        f"""SELECT DISTINCT sessions.uuid FROM {COPIES}
            WHERE folder IN (SELECT value FROM json_each(?))""",
        (json.dumps(folders),),
    )
    return [session_id for (session_id,) in rows]


def session_title(db: apsw.Connection, session: int) -> str:
    title: str = db.execute(f"SELECT {TITLE} FROM sessions WHERE id = ?", (session,)).get
    return title


def working_folder(db: apsw.Connection, key: tuple[str, str, str]) -> str | None:
    """Return the folder in which a session (machine, agent, id) last worked."""
    return usual_spelling(place[0]) if (place := last_place(db, key)) else None


def last_place(db: apsw.Connection, key: tuple[str, str, str]) -> Place | None:
    """The same, with the repository that was there."""
    row = db.execute(
        f"""SELECT path, {REPOSITORY} FROM {COPIES} JOIN folders ON folders.id = turns.folder
            WHERE (machine, agent, sessions.uuid) = (?, ?, ?) AND origin = 'user'
            ORDER BY turns.started DESC LIMIT 1""",
        key,
    ).get
    return (row[0], as_repository(*row[1:])) if row else None


def last_compaction(db: apsw.Connection, session_id: str) -> int:
    """Return when a session was last compacted; 0 if it never was."""
    sql = "SELECT max(time) FROM sessions JOIN compactions ON session = id WHERE uuid = ?"
    return db.execute(sql, (session_id,)).get or 0
