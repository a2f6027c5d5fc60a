"""Writes tombstones, and erases the sessions that have one.

The tombstone is written first and the session's folder goes last, so a crash in between leaves
both, and the next start finishes the work.
"""

import logging
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import apsw
from msgspec.structs import replace

from recalld.archive.capture import Capture, state_path
from recalld.archive.durable import make_folder, replace_file
from recalld.archive.marks import EVERYWHERE, Marks, spare_folder
from recalld.archive.store import Archive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.index import ledger, sightings
from recalld.index.database import Index, IndexDamaged
from recalld.index.removal import merge_terms, remove_sessions, sharing_turns
from recalld.ingest.forks import archived_records, clear_cache, with_records
from recalld.times import now

RESERVE_BYTES = 4 << 20

log = logging.getLogger(__name__)


@contextmanager
def writing_tombstones(
    archive: Archive, index: Index, keys: Collection[SessionKey], everywhere: Collection[str] = ()
) -> Iterator[None]:
    """Write tombstones, and take them back if that or the block fails. Nothing else may write.

    The sessions with an id in `everywhere` are also marked for the other machines.
    """
    names = {(key.agent, key.session) for key in keys}
    copies = [key for key in archive.sessions() if key[1:] in names]
    kept = _records_that_stay(archive, index, copies)
    orders = Marks(archive.folder, archive.machine, EVERYWHERE)
    ordered = set(orders.own())
    with ExitStack() as undo:
        for agent, session in sorted(names):
            if not archive.tombstones.holds(agent, session):
                undo.callback(archive.tombstones.take_back, agent, session)
            mark = archive.tombstones.load(agent, session)
            for key in (key for key in copies if key[1:] == (agent, session)):
                mark.records = with_records(mark.records, archived_records(archive, key) - kept)
                mark.size = max(mark.size, _transcript_size(archive, key))
            archive.tombstones.save(replace(mark, time=mark.time or now()))
        for agent, session in list(archive.tombstones):
            if session in everywhere and (agent, session) not in ordered:
                undo.callback(orders.take_back, agent, session)
                orders.add(agent, session, now())
        clear_cache()
        yield
        undo.pop_all()


def erase_forgotten(archive: Archive, index: Index) -> None:
    if not (forgotten := set(archive.tombstones)):
        return
    for key in archive.strays({session for _, session in forgotten}):
        archive.tombstones.add(key.agent, key.session, now())
        forgotten.add((key.agent, key.session))
    held = {*archive.sessions(), *map(SessionKey._make, ledger.session_keys(index.writer))}
    if not (keys := [key for key in held if (key.agent, key.session) in forgotten]):
        return
    erase_from_index(index, keys)
    for key in keys:
        archive.session(key).erase()
        log.info("forgot %s", key.session)


def erase_from_index(index: Index, keys: Collection[SessionKey]) -> None:
    """Leave no word of them in its term lists, log or free pages."""
    try:
        remove_sessions(index.writer, keys)
        sightings.drop_unseen(index.writer)
        merge_terms(index.writer)
        index.rewrite()
    except (apsw.Error, OSError, IndexDamaged) as error:
        log.warning("cannot clean the index (%s), so it is rebuilt", error)
        index.reset()


def keep_reserve(archive: Archive) -> None:
    """Hold a little room, which `forget` needs before it can make any on a full disk."""
    path = _reserve_path(archive)
    with suppress(OSError):
        if not path.exists() and shutil.disk_usage(path.parent).free > 4 * RESERVE_BYTES:
            replace_file(path, os.urandom(RESERVE_BYTES))  # zeros might be compressed


def spend_reserve(archive: Archive) -> None:
    path = _reserve_path(archive)
    with suppress(OSError):
        if shutil.disk_usage(path.parent).free < RESERVE_BYTES:
            path.unlink()


def keep_spare_marks(archive: Archive) -> None:
    """What was forgotten, removed or not captured stays out, even if the archive is lost."""
    with suppress(OSError):  # a full disk must not keep `forget` from making room
        archive.tombstones.reconcile_spare()
        archive.frozen.reconcile_spare()
        archive.excluded.reconcile_spare()
        archive.removals.reconcile_spare()
        gaps = state_path(archive)
        spare = spare_folder(archive.folder) / gaps.name
        if not gaps.exists():
            replace_file(gaps, spare.read_bytes())
        elif not Capture.load(archive).damage:
            make_folder(spare.parent)
            if not (spare.exists() and spare.read_bytes() == gaps.read_bytes()):
                replace_file(spare, gaps.read_bytes())


def _reserve_path(archive: Archive) -> Path:
    return archive.folder.with_name("reserve")


def _records_that_stay(archive: Archive, index: Index, going: list[SessionKey]) -> set[bytes]:
    """What an earlier fork keeps, or the session that one was forked from, is not forgotten."""
    keys = {id: SessionKey(*key) for id, key in ledger.sessions_by_id(index.writer).items()}
    sharing = sharing_turns(index.writer, {id for id, key in keys.items() if key in going})
    return {record for id in sharing for record in archived_records(archive, keys[id])}


def _transcript_size(archive: Archive, key: SessionKey) -> int:
    session = archive.session(key)
    with suppress(ArchiveDamage):  # a damaged session can be forgotten too
        for generation in session.load().current():
            if generation.name == f"{key.session}.jsonl":
                return session.segments(generation.folder).extent().size
    return 0
