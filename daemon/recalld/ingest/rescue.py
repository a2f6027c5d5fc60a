"""Copies the prose of a lost segment from the index to the archive, which outlives it."""

import logging
from contextlib import suppress

import apsw
from msgspec import Struct, field

from recalld.archive.durable import make_folder, read_document, write_document
from recalld.archive.segments import PatchedSegments
from recalld.archive.store import Archive, SessionArchive, SessionKey
from recalld.history.view import readings
from recalld.index import ledger
from recalld.index.passages import KEY_SHIFT, record_key
from recalld.index.salvage import files_of, lost_entries, openings_in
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
            inspection = Inspection(session, key, files_of(db, key), roots, archive.tombstones)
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
        for file in files_of(db, key).values():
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
    held = {
        (turn.id, m.kind, m.time) for turn in _load(session, file.folder) for m in turn.messages
    }
    turns = []
    for id, o in openings_in(db, key, file.folder) if segments.lost else []:
        lost = (Message(k.name.lower(), time, text) for k, time, text in lost_entries(db, id, kept))
        if messages := [m for m in lost if (o.turn, m.kind, m.time) not in held]:
            place = o.folder, o.cwd, o.branch, o.subagent
            turns.append(Turn(o.turn, o.origin, o.time, o.offset, *place, messages))
    return turns


def _keys(reading: Reading) -> set[int]:
    return {record_key(entry.record, entry.position) >> KEY_SHIFT for entry in reading.entries}
