"""The index's record of progress: which sources were archived, and how far each was read."""

import json
import os
import sys
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import apsw
import msgspec
from msgspec import Struct

Key = tuple[str, str, str]  # machine, agent, session
Mark = tuple[int, bytes]  # an offset, and the reader's state there
T = TypeVar("T")

_MARKS_KEPT = 3
_BYTES_BETWEEN_MARKS = 2 << 20


class Stamp(NamedTuple):
    """A file whose stamp has not changed is taken not to have changed."""

    size: int
    modified_ns: int
    inode: int
    changed_ns: int  # unlike the modification time, no program can put it back

    @classmethod
    def of(cls, stat: os.stat_result) -> "Stamp":
        return cls(stat.st_size, stat.st_mtime_ns, stat.st_ino & (1 << 63) - 1, stat.st_ctime_ns)


class Progress(Struct, array_like=True):
    """A row of `files`."""

    folder: str
    name: str
    path: str = ""
    superseded: bool = False
    size: int = 0
    stored: int = 0
    seen: int = 0
    offset: int = 0
    state: bytes = b""
    settled: bool = True
    damaged: int = 0
    unknown: int = 0
    has_text: bool = False
    edited: str = ""
    version: str = ""
    earlier: bytes = b""

    def marks(self) -> list[Mark]:
        """Return the places from which the file can be read again, in order."""
        return msgspec.msgpack.decode(self.earlier, type=list[Mark]) if self.earlier else [(0, b"")]

    def keep_marks(self, marks: Iterable[Mark]) -> None:
        self.earlier = msgspec.msgpack.encode(list(marks)[-_MARKS_KEPT:])

    def mark(self) -> None:
        """Note the present place, unless the last one is near."""
        marks = self.marks()
        if not marks or self.offset >= marks[-1][0] + _BYTES_BETWEEN_MARKS:
            self.keep_marks([*marks, (self.offset, self.state)])


class Edit(NamedTuple):
    """A generation that was replaced by an edited copy of itself."""

    session: str
    file: str  # MACHINE/GENERATION
    turns: dict[str, int]  # those that lost text, with the time of the first such text

    @classmethod
    def of(cls, machine: str, session: str, folder: str, edited: str) -> "Edit":
        return cls(session, f"{machine}/{folder}", json.loads(edited))


_COLUMNS = ", ".join(Progress.__struct_fields__)
_PLACES = ", ".join("?" for _ in Progress.__struct_fields__)
_IS_SESSION = "(machine, agent, uuid) = (?, ?, ?)"


def session_id(db: apsw.Connection, key: Key) -> int:
    db.execute("INSERT OR IGNORE INTO sessions (machine, agent, uuid) VALUES (?, ?, ?)", key)
    id: int = db.execute(f"SELECT id FROM sessions WHERE {_IS_SESSION}", key).get
    return id


def session_keys(db: apsw.Connection) -> set[Key]:
    return set(db.execute("SELECT machine, agent, uuid FROM sessions"))


def sessions_by_id(db: apsw.Connection) -> dict[int, Key]:
    rows = db.execute("SELECT id, machine, agent, uuid FROM sessions")
    return {id: (sys.intern(machine), sys.intern(agent), uuid) for id, machine, agent, uuid in rows}


def session_sizes(db: apsw.Connection) -> dict[Key, tuple[int, int]]:
    """Return the bytes and the number of files that were seen of each session."""
    rows = db.execute(
        """SELECT machine, agent, uuid, sum(size), count(*)
           FROM files JOIN sessions ON sessions.id = session GROUP BY session"""
    )
    return {row[:3]: row[3:] for row in rows}


def unsettled_sessions(db: apsw.Connection) -> list[Key]:
    return list(
        db.execute(
            """SELECT machine, agent, uuid FROM sessions
               WHERE id IN (SELECT session FROM files WHERE NOT settled)"""
        )
    )


def working_folders(db: apsw.Connection, since: int) -> dict[str, bool]:
    """Return each, and whether a turn has begun there lately."""
    sql = """SELECT path,
                    max(EXISTS (SELECT 1 FROM turns WHERE folder = folders.id AND started > ?))
             FROM folders GROUP BY path"""
    return {path: bool(is_active) for path, is_active in db.execute(sql, (since,))}


def linked_files(db: apsw.Connection, key: Key) -> list[str]:
    sql = f"SELECT path FROM linked_files JOIN sessions ON id = session WHERE {_IS_SESSION}"
    return [path for (path,) in db.execute(sql, key)]


def all_linked_files(db: apsw.Connection) -> list[tuple[Key, str]]:
    sql = "SELECT machine, agent, uuid, path FROM linked_files JOIN sessions ON id = session"
    return [(row[:3], row[3]) for row in db.execute(sql)]


def set_purged(db: apsw.Connection, session: int, purged: bool) -> None:
    db.execute("UPDATE sessions SET purged = ?1 WHERE id = ?2 AND purged != ?1", (purged, session))


def load_stamps(db: apsw.Connection) -> dict[str, tuple[Key, Stamp]]:
    keys = sessions_by_id(db)
    rows = db.execute("SELECT path, session, size, modified_ns, inode, changed_ns FROM sources")
    return {os.fsdecode(path): (keys[id], Stamp(*stamp)) for path, id, *stamp in rows if id in keys}


def save_stamp(db: apsw.Connection, session: int, path: str, stamp: Stamp | None) -> None:
    if stamp:
        row = (os.fsencode(path), session, *stamp)
        db.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?)", row)
    else:
        db.execute("DELETE FROM sources WHERE path = ?", (os.fsencode(path),))


def load_progress(db: apsw.Connection, key: Key) -> dict[str, Progress]:
    rows = db.execute(
        f"SELECT {_COLUMNS} FROM files JOIN sessions ON sessions.id = session WHERE {_IS_SESSION}",
        key,
    )
    progress = [Progress(*row) for row in rows]
    for file in progress:
        file.superseded, file.settled = bool(file.superseded), bool(file.settled)
        file.has_text = bool(file.has_text)
    return {file.folder: file for file in progress}


def save_progress(db: apsw.Connection, session: int, progress: Progress) -> int:
    """Return the file's id."""
    values = [getattr(progress, column) for column in Progress.__struct_fields__]
    id: int = db.execute(
        f"""INSERT INTO files (session, {_COLUMNS}) VALUES (?, {_PLACES})
            ON CONFLICT DO UPDATE SET ({_COLUMNS}) = ({_PLACES}) RETURNING id""",
        (session, *values, *values),
    ).get
    return id


def load_edits(db: apsw.Connection) -> list[Edit]:
    rows = db.execute(
        """SELECT machine, uuid, folder, edited FROM files JOIN sessions ON sessions.id = session
           WHERE edited != '' """
    )
    return [Edit.of(*row) for row in rows]


def has_read_output(db: apsw.Connection, session: int, name: str) -> bool:
    sql = "SELECT 1 FROM saved_outputs WHERE (session, name) = (?, ?) AND size LIMIT 1"
    return bool(db.execute(sql, (session, name)).get)


class SavedOutput(NamedTuple):
    folder: str
    name: str
    size: int
    is_settled: bool
    turn: int
    turn_id: str
    time: int


def unread_outputs(db: apsw.Connection, session: int) -> list[SavedOutput]:
    """Return the saved results that await indexing."""
    rows = db.execute(
        """SELECT folder, name, files.size, settled, turn,
                  (SELECT uuid FROM turns WHERE id = turn), time
           FROM saved_outputs JOIN files USING (session, name)
           WHERE session = ? AND NOT superseded
               AND (files.size != saved_outputs.size OR settled AND NOT is_whole)""",
        (session,),
    )
    return list(map(SavedOutput._make, rows))


def mark_output_read(
    db: apsw.Connection, session: int, output: SavedOutput, is_whole: bool
) -> None:
    db.execute(
        "UPDATE saved_outputs SET (size, is_whole) = (?, ?) WHERE (session, name, turn) = (?,?,?)",
        (output.size, is_whole, session, output.name, output.turn),
    )


def was_running(db: apsw.Connection) -> bool:
    """At a start, this is true after a crash."""
    return bool(db.execute("SELECT value FROM meta WHERE name = 'running'").get)


def set_running(db: apsw.Connection, running: bool) -> None:
    _set_meta(db, "running", running)


def _set_meta(db: apsw.Connection, name: str, value: str | bool) -> None:
    """Write nothing if it is the same: on a full disk, the log would take any room that is made."""
    db.execute(
        "INSERT INTO meta VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2",
        (name, value),
    )


def save_damage(db: apsw.Connection, key: Key, problems: list[str]) -> None:
    """Remember damage to the archive that could not be mended, so that `status` goes on saying."""
    name = f"damage {json.dumps(key)}"
    db.execute("DELETE FROM meta WHERE name = ?", (name,))
    if problems:
        db.execute("INSERT INTO meta VALUES (?, ?)", (name, json.dumps(problems)))


def load_damage(db: apsw.Connection) -> dict[Key, list[str]]:
    rows = db.execute("SELECT substr(name, 8), value FROM meta WHERE name GLOB 'damage *'")
    return {tuple(json.loads(key)): json.loads(problems) for key, problems in rows}


def save_capture(db: apsw.Connection, rules: object) -> None:
    """Copy the capture rules from the archive, so that a query need not read them there."""
    text = json.dumps(msgspec.to_builtins(rules))
    _set_meta(db, "capture", text)


def load_capture(db: apsw.Connection, type: type[T]) -> T | None:
    text = db.execute("SELECT value FROM meta WHERE name = 'capture'").get
    return msgspec.convert(json.loads(text), type) if text else None


def mark_frozen(db: apsw.Connection, sessions: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO meta VALUES ('frozen ' || ?, 1)", zip(sessions))


def is_frozen(db: apsw.Connection, session: str) -> bool:
    return bool(db.execute("SELECT 1 FROM meta WHERE name = 'frozen ' || ?", (session,)).get)
