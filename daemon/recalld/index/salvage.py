"""Reads what an index alone still holds. It may be an earlier release's, and about to be replaced,
so only the columns that every release has are named."""

from itertools import groupby

import apsw

from recalld.index.ledger import Key, Progress
from recalld.index.passages import KEY_SHIFT, kind_of, turn_range
from recalld.transcripts.model import Kind, Opening, Origin


def files_of(db: apsw.Connection, key: Key) -> dict[str, Progress]:
    """Return how far each file of a session was read, by its folder in the archive."""
    rows = db.execute(
        """SELECT folder, name, path, superseded, size, stored, seen, offset
           FROM files JOIN sessions ON sessions.id = session
           WHERE (machine, agent, uuid) = (?, ?, ?)""",
        key,
    )
    return {row[0]: Progress(row[0], row[1], row[2], bool(row[3]), *row[4:]) for row in rows}


def openings_in(db: apsw.Connection, key: Key, folder: str) -> list[tuple[int, Opening]]:
    """Return the row and the opening of each turn of a file, in order."""
    rows = db.execute(
        """SELECT turns.id, turns.uuid, origin, turns.started, start, folders.path, cwd, branch,
                  subagent
           FROM sessions JOIN files ON files.session = sessions.id JOIN copies ON file = files.id
           JOIN turns ON turns.id = turn JOIN folders ON folders.id = turns.folder
           WHERE (machine, agent, sessions.uuid, files.folder) = (?, ?, ?, ?) ORDER BY start""",
        (*key, folder),
    )
    return [(id, Opening(uuid, Origin(origin), *rest)) for id, uuid, origin, *rest in rows]


def lost_entries(db: apsw.Connection, turn: int, kept: set[int]) -> list[tuple[Kind, int, str]]:
    """Return the kind, time and text of a turn's entries, but for those whose keys are `kept`."""
    rows = db.execute(
        f"""SELECT key >> {KEY_SHIFT}, id, time, text FROM passages
            WHERE id BETWEEN ? AND ? AND text IS NOT NULL""",
        turn_range(turn),
    )
    lost = (row for row in rows if row[0] not in kept)
    entries = (list(parts) for _, parts in groupby(lost, lambda row: row[0]))
    return [(kind_of(parts[0][1]), parts[0][2], "".join(p[3] for p in parts)) for parts in entries]
