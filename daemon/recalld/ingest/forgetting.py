"""Erases the sessions that have tombstones.

The tombstone is written first and the session's folder goes last, so a crash in between leaves
both, and the next start finishes the work.
"""

import logging
from collections.abc import Collection, Iterable

import apsw

from recalld.archive.store import Archive, SessionKey
from recalld.clock import now
from recalld.index import ledger, sightings
from recalld.index.database import Index, IndexDamaged
from recalld.index.removal import merge_terms, remove_sessions

log = logging.getLogger(__name__)


def forget(archive: Archive, index: Index, keys: Iterable[SessionKey]) -> None:
    """Run this while nothing else writes."""
    for key in keys:
        archive.tombstones.add(key.agent, key.session, now())
    erase_forgotten(archive, index)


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
