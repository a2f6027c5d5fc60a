"""Copies the prose of a lost segment from the index to the archive, which outlives it."""

import logging
from contextlib import suppress
from itertools import groupby

import apsw
from msgspec import Struct, field

from recalld.archive.documents import read_document, write_document
from recalld.archive.durable import make_folder
from recalld.archive.segments import PatchedSegments
from recalld.archive.store import Archive, SessionArchive, SessionKey
from recalld.index import ledger
from recalld.index.passages import KEY_SHIFT, kind_of, record_key, turn_range
from recalld.ingest.readings import readings
from recalld.ingest.repair import Inspection
from recalld.ingest.sources import Root
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Entry, Kind, Opening, Origin, Reading

log = logging.getLogger(__name__)


class Message(Struct):
    kind: str
    time: int
    text: str


class Turn(Struct):
    id: str
    origin: Origin
    time: int
    offset: int
    folder: str
    cwd: str
    branch: str
    subagent: str
    messages: list[Message] = field(default_factory=list)


class Rescued(Struct):
    turns: list[Turn]


def rescue_all(archive: Archive, roots: list[Root], db: apsw.Connection) -> None:
    """Call it with an index that is about to be replaced: it may be the only witness of a loss."""
    with suppress(apsw.Error):  # it is damaged
        known = ledger.load_damage(db)
        for key in map(SessionKey._make, ledger.session_keys(db)):
            session = archive.session(key)
            is_foreign = not session.folder.parents[1].is_dir()  # it is another archive's index
            if is_foreign or archive.tombstones.holds(key.agent, key.session):
                continue
            inspection = Inspection(session, key, _files(db, key), roots, archive.tombstones)
            with suppress(OSError), session.locked():
                inspection.everything(inspection.manifest(mend=True), deep=False, mend=True)
            if key in known or not all(damage.mended for damage in inspection.found):
                rescue(archive, db, key)


def rescue(archive: Archive, db: apsw.Connection, key: SessionKey) -> None:
    """Keep what the index has of a session, and its archive can no longer give."""
    session = archive.session(key)
    if key.agent not in FORMATS or archive.tombstones.holds(key.agent, key.session):
        return
    try:
        session.set_damaged(True)
        for file in _files(db, key).values():
            if file.offset and (turns := _lost_turns(db, session, key, file)):
                make_folder(session.folder / file.folder)
                turns = [*_load(session, file.folder), *turns]
                write_document(session.rescued_path(file.folder), Rescued(turns))
    except OSError as error:
        log.warning("cannot keep the index's copy of %s: %s", key.session, error)


def add_rescued(session: SessionArchive, folder: str, reading: Reading) -> None:
    """Add a generation's rescued turns to the first stretch that is read of it."""
    for number, turn in enumerate(_load(session, folder)):
        place = turn.folder, turn.cwd, turn.branch, turn.subagent
        if all(opening.turn != turn.id for opening in reading.openings):
            reading.openings.append(Opening(turn.id, turn.origin, turn.time, turn.offset, *place))
        for position, message in enumerate(turn.messages):
            kind = Kind[message.kind.upper()]
            is_first = not position and kind in (Kind.PROMPT, Kind.TASK, Kind.SUMMARY)
            record = turn.id if is_first else f"{turn.id}/rescued/{number}"
            reading.entries.append(
                Entry(turn.id, record, position, kind, message.time, turn.offset, message.text)
            )


def _files(db: apsw.Connection, key: SessionKey) -> dict[str, ledger.Progress]:
    """Read only the columns that every release's index has."""
    rows = db.execute(
        """SELECT folder, name, path, superseded, size, stored, seen, offset
           FROM files JOIN sessions ON sessions.id = session
           WHERE (machine, agent, uuid) = (?, ?, ?)""",
        key,
    )
    return {row[0]: ledger.Progress(row[0], row[1], row[2], bool(row[3]), *row[4:]) for row in rows}


def _load(session: SessionArchive, folder: str) -> list[Turn]:
    with suppress(FileNotFoundError, ValueError):  # the damage that it stands for is reported
        return read_document(session.rescued_path(folder), Rescued).turns
    return []


def _lost_turns(
    db: apsw.Connection, session: SessionArchive, key: SessionKey, file: ledger.Progress
) -> list[Turn]:
    segments, rescued = PatchedSegments(session.folder / file.folder), Reading()
    add_rescued(session, file.folder, rescued)
    kept = _keys(rescued)
    for reading in readings(key, file.name, segments, file.offset):
        kept |= _keys(reading)
    rows = db.execute(
        """SELECT turns.id, turns.uuid, origin, turns.started, start, folders.path, cwd, branch,
                  subagent
           FROM sessions JOIN files ON files.session = sessions.id JOIN copies ON file = files.id
           JOIN turns ON turns.id = turn JOIN folders ON folders.id = turns.folder
           WHERE (machine, agent, sessions.uuid, files.folder) = (?, ?, ?, ?) ORDER BY start""",
        (*key, file.folder),
    )
    turns = [
        Turn(uuid, Origin(origin), time, start, folder, cwd, branch, who, _messages(db, id, kept))
        for id, uuid, origin, time, start, folder, cwd, branch, who in rows
        if segments.lost
    ]
    held = {(turn.id, *_said(m)) for turn in _load(session, file.folder) for m in turn.messages}
    for turn in turns:
        turn.messages = [m for m in turn.messages if (turn.id, *_said(m)) not in held]
    return [turn for turn in turns if turn.messages]


def _said(message: Message) -> tuple[str, int]:
    return message.kind, message.time


def _keys(reading: Reading) -> set[int]:
    return {record_key(entry.record, entry.position) >> KEY_SHIFT for entry in reading.entries}


def _messages(db: apsw.Connection, turn: int, kept: set[int]) -> list[Message]:
    rows = db.execute(
        f"""SELECT key >> {KEY_SHIFT}, id, time, text FROM passages
            WHERE id BETWEEN ? AND ? AND text IS NOT NULL""",
        turn_range(turn),
    )
    lost = (row for row in rows if row[0] not in kept)
    messages = (list(parts) for _, parts in groupby(lost, lambda row: row[0]))
    return [
        Message(kind_of(parts[0][1]).name.lower(), parts[0][2], "".join(p[3] for p in parts))
        for parts in messages
    ]
