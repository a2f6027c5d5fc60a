"""Takes sessions, or the last turns of a file, out of the index."""

import json
from collections.abc import Iterable
from typing import NamedTuple

import apsw

from recalld.index import ledger
from recalld.index.ledger import Key
from recalld.index.passages import turn_range
from recalld.index.projects import fold_projects

_CHOSEN = "(SELECT value FROM json_each(?))"


def remove_sessions(db: apsw.Connection, keys: Iterable[Key]) -> set[Key]:
    """Remove these sessions and all that share turns with them; return those that were there.

    A shared turn holds the passages of all its copies, so its other sessions are read again.
    """
    keys = set(keys)
    ids = {key: id for id, key in ledger.sessions_by_id(db).items()}
    sessions = {ids[key] for key in keys if key in ids}
    while more := sharing_turns(db, sessions):
        sessions |= more
    chosen = (json.dumps(list(sessions)),)
    with db:
        sql = f"SELECT DISTINCT turn FROM copies WHERE session IN {_CHOSEN}"
        _remove_turns(db, sorted(turn for (turn,) in db.execute(sql, chosen)))
        db.execute(f"DELETE FROM sessions WHERE id IN {_CHOSEN}", chosen)
        for key in keys:
            ledger.save_damage(db, key, [])
    return {key for key, id in ids.items() if id in sessions}


class Rewind(NamedTuple):
    """A file's new generation takes over from the old at `offset`, without these later turns."""

    old: str
    new: str
    offset: int
    turns: list[str]


def rewind(db: apsw.Connection, session: int, change: Rewind) -> bool:
    """Return false, and change nothing, if one of the turns also lies somewhere else."""
    uuids = json.dumps(change.turns)
    sql = "SELECT id FROM files WHERE (session, folder) = (?, ?)"
    file = db.execute(sql, (session, change.old)).get
    sql = f"""SELECT turn, file = ? AND start >= ? FROM turns CROSS JOIN copies ON turn = id
              WHERE uuid IN {_CHOSEN}"""
    copies = list(db.execute(sql, (file, change.offset, uuids)))
    if not all(is_after for _, is_after in copies):
        return False
    turns = sorted(turn for turn, _ in copies)
    _remove_turns(db, turns)
    sql = f"DELETE FROM requests WHERE session = ? AND turn IN {_CHOSEN}"
    db.execute(sql, (session, json.dumps(turns)))
    db.execute(f"DELETE FROM sightings WHERE session = ? AND turn IN {_CHOSEN}", (session, uuids))
    db.execute("UPDATE files SET folder = ? WHERE id = ?", (change.new, file))
    db.execute(
        """UPDATE sessions SET (started, ended) = (
               SELECT min(turns.started), min(max(turns.ended), sessions.ended)
               FROM copies JOIN turns ON turns.id = turn WHERE session = ?1)
           WHERE id = ?1""",
        (session,),
    )
    return True


def _remove_turns(db: apsw.Connection, turns: list[int]) -> None:
    ranges = [turn_range(turn) for turn in turns]
    for table, is_stored in (("terms", "NOT NULL"), ("bulk_terms", "NULL")):
        sql = f"SELECT id FROM passages WHERE id BETWEEN ? AND ? AND text IS {is_stored}"
        passages = list(db.executemany(sql, ranges))
        db.executemany(f"DELETE FROM {table} WHERE rowid = ?", passages)
    db.executemany("DELETE FROM passages WHERE id BETWEEN ? AND ?", ranges)
    db.execute(f"DELETE FROM turns WHERE id IN {_CHOSEN}", (json.dumps(turns),))
    db.execute("DELETE FROM folders WHERE id NOT IN (SELECT folder FROM turns)")
    fold_projects(db)


def sharing_turns(db: apsw.Connection, sessions: set[int]) -> set[int]:
    """Return the other sessions that hold a copy of a turn of these."""
    rows = db.execute(
        f"""SELECT DISTINCT session FROM copies
            WHERE turn IN (SELECT turn FROM copies WHERE session IN {_CHOSEN})""",
        (json.dumps(list(sessions)),),
    )
    return {session for (session,) in rows} - sessions


def merge_terms(db: apsw.Connection) -> None:
    """FTS5 only notes a deletion. The words stay until their segments are merged."""
    for table in ("terms", "bulk_terms", "document_terms"):
        db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
