"""A turn, and the ways to find one: by its id, in a scope, or within a session."""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import apsw

from recalld.archive.names import complete_id
from recalld.errors import NotFound
from recalld.history.scope import COPIES, Scope
from recalld.history.sessions import ID_STARTS, session_ids_meant
from recalld.index.passages import turn_range

_COLUMNS = """turns.id, turns.uuid, turns.name, origin, subagent, branch, turns.started,
              turns.ended, turns.folder, cwd, project, sessions.id, sessions.uuid, agent, machine,
              purged"""
_FOLDER = "CROSS JOIN folders ON folders.id = turns.folder"
# Copies share their times, so the original is the unmarked one, or else the one that ended first.
_EARLIEST_FIRST = "copies.forked, sessions.started, sessions.ended, sessions.uuid, machine"


class Turn(NamedTuple):
    """A prompt and all that followed it, as seen from one of the sessions that hold it."""

    id: int  # its row, which a rebuild of the index changes
    turn_id: str  # the agent's id for it
    name: str  # the start of its prompt
    origin: str
    subagent: str
    branch: str  # the one that it began on
    started: int
    ended: int
    folder: int
    cwd: str
    project: str
    session: int
    session_id: str
    agent: str
    machine: str
    purged: int

    @property
    def recall_id(self) -> str:
        return f"{self.session_id}:{self.turn_id}"


class Copy(NamedTuple):
    """Where one archived file holds a turn."""

    turn: Turn
    file_folder: str  # in the session's archive
    file_name: str
    start: int
    end: int
    forked: int
    path: str  # of the turn's folder
    remote: str


def cite(db: apsw.Connection, turns: Iterable[int], scope: Scope) -> dict[int, Turn]:
    """Return those of `turns` that are in scope, each under the earliest session that holds it."""
    rows = db.execute(
        f"""SELECT {_COLUMNS} FROM json_each(:turns) AS wanted
            CROSS JOIN turns ON turns.id = wanted.value
            CROSS JOIN copies ON copies.turn = turns.id
            CROSS JOIN sessions ON sessions.id = copies.session {_FOLDER}
            WHERE {scope.where} ORDER BY {_EARLIEST_FIRST}""",
        {**scope.values, "turns": json.dumps(list(turns))},
    )
    found: dict[int, Turn] = {}
    for row in rows:
        found.setdefault(row[0], Turn(*row))
    return found


def find_turn(db: apsw.Connection, id: str) -> Turn:
    """Resolve `SESSION:TURN` or `TURN`; each may be a unique prefix."""
    session, _, turn = id.rpartition(":")
    scope = Scope()
    sessions = session_ids_meant(db, session) if session else []
    if session:
        among = "sessions.uuid IN (SELECT value FROM json_each(:sessions))"
        scope.require(among, sessions=json.dumps(sessions))
    for starts in ID_STARTS if sessions or not session else ():
        rows = db.execute(
            f"""SELECT DISTINCT turns.uuid, turns.id FROM {COPIES}
                WHERE {starts.format("turns.uuid")} AND {scope.where}
                ORDER BY turns.uuid LIMIT 20""",
            {**scope.values, "prefix": turn},
        )
        ids = dict(reversed(list(rows)))
        if whole := complete_id(turn, ids, "turns"):
            return cite(db, [ids[whole]], scope)[ids[whole]]
    raise NotFound(f"nothing has the id {id!r}; `recallctl sessions` lists what there is")


def turns_named(db: apsw.Connection, turn_ids: Collection[str]) -> dict[int, str]:
    """Map the row of each turn that has one of these ids to that id."""
    sql = "SELECT id, uuid FROM turns WHERE uuid IN (SELECT value FROM json_each(?))"
    return dict(list(db.execute(sql, (json.dumps(list(turn_ids)),))))


def turns_in(db: apsw.Connection, scope: Scope) -> list[Turn]:
    """Return the turns in scope, oldest first, each under the newest session that holds it."""
    rows = db.execute(
        f"""SELECT {_COLUMNS}, max(sessions.ended) FROM {COPIES} {_FOLDER} WHERE {scope.where}
            GROUP BY turns.id ORDER BY turns.started, turns.id""",
        scope.values,
    )
    return [Turn._make(row[:-1]) for row in rows]


def turns_of(db: apsw.Connection, session: int) -> list[Turn]:
    """Return all the turns of a session, in order."""
    rows = db.execute(
        f"""SELECT DISTINCT {_COLUMNS} FROM {COPIES} {_FOLDER}
            WHERE copies.session = ? ORDER BY turns.started, start""",
        (session,),
    )
    return list(map(Turn._make, rows))


def user_turns(db: apsw.Connection, session: int, count: int, newest: bool) -> list[Turn]:
    """Return the first or the last few turns that the user opened, from that end.

    The cost does not depend on the session's length, so hooks may call it.
    """
    rows = db.execute(
        f"""SELECT {_COLUMNS} FROM sessions CROSS JOIN turns INDEXED BY turns_by_start {_FOLDER}
            WHERE sessions.id = ?1 AND turns.started BETWEEN sessions.started AND sessions.ended
              AND origin = 'user'
              AND EXISTS (SELECT 1 FROM copies WHERE turn = turns.id AND session = ?1)
            ORDER BY turns.started {"DESC" if newest else "ASC"} LIMIT ?2""",
        (session, count),
    )
    return list(map(Turn._make, rows))


def last_turn(db: apsw.Connection, session: int) -> Turn | None:
    """Return the turn of a session that was indexed last, whoever opened it."""
    row = db.execute(
        f"""SELECT {_COLUMNS} FROM sessions CROSS JOIN turns {_FOLDER} WHERE sessions.id = ?1
            AND turns.id = (SELECT max(turn) FROM copies WHERE session = ?1)""",
        (session,),
    ).get
    return Turn._make(row) if row else None


def turns_at(db: apsw.Connection, session_id: str, time: int) -> list[int]:
    """Return the turns that a session was in: the user's, and perhaps a subagent's."""
    rows = db.execute(
        f"""SELECT turns.id, origin, max(turns.started) FROM {COPIES}
            WHERE sessions.uuid = ? AND turns.started <= ?
            GROUP BY origin = 'user' ORDER BY 3 DESC""",
        (session_id, time),
    )
    latest = list(rows)
    return [row[0] for row in (latest[:1] if latest and latest[0][1] == "user" else latest)]


def ids_around(db: apsw.Connection, turn: int) -> tuple[int, int]:
    """Return the lowest and highest id that a passage of this turn's sessions can have."""
    first, last = db.execute(
        """SELECT coalesce(min(turn), ?1), coalesce(max(turn), ?1) FROM copies
           WHERE session IN (SELECT session FROM copies WHERE turn = ?1)""",
        (turn,),
    ).get
    return turn_range(first)[0], turn_range(last)[1]


def turns_before(db: apsw.Connection, turn: int, among: Collection[int], limit: int) -> list[int]:
    """Return the turn before this one in its sessions, then the earlier ones that are `among`."""
    rows = db.execute(
        """SELECT id FROM (
               SELECT id, started, row_number() OVER (ORDER BY started DESC) AS back FROM turns
               WHERE id != ?1 AND started <= (SELECT ended FROM turns WHERE id = ?1)
                 AND id IN (SELECT turn FROM copies
                            WHERE session IN (SELECT session FROM copies WHERE turn = ?1)))
           WHERE back = 1 OR id IN (SELECT value FROM json_each(?2)) ORDER BY back LIMIT ?3""",
        (turn, json.dumps(list(among)), limit),
    )
    return [id for (id,) in rows]


def copies_on(db: apsw.Connection, machine: str) -> Iterator[Copy]:
    """Yield every copy that a machine archived: newest session first, and each file in order."""
    rows = db.execute(
        f"""SELECT {_COLUMNS}, files.folder, files.name, start, end, forked, folders.path, remote
            FROM {COPIES} JOIN files ON files.id = file {_FOLDER}
            WHERE machine = ? ORDER BY sessions.ended DESC, files.id, start""",
        (machine,),
    )
    width = len(Turn._fields)
    return (Copy(Turn._make(row[:width]), *row[width:]) for row in rows)


def history_start(db: apsw.Connection) -> int:
    """Return when the first turn of all began."""
    return db.execute("SELECT min(started) FROM turns").get or 0
