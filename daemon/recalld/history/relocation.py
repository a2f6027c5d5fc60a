"""Finds where another machine's session belongs on this one: in the clone of its repository."""

import os
from contextlib import suppress

import apsw

from recalld.archive.manifest import Generation, Manifest
from recalld.archive.names import is_unowned
from recalld.archive.repositories import find_repository, has_same_remote
from recalld.archive.store import Archive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.history.membership import WorkingFolders
from recalld.history.sessions import all_sessions, last_place
from recalld.paths import below, usual_spelling
from recalld.transcripts import FORMATS


def local_folder(db: apsw.Connection, key: SessionKey, near: str | None) -> str | None:
    """Return the folder here that matches a session's; in the clone at `near`, if that is one."""
    if not (place := last_place(db, key)):
        return None
    folder, repository = place
    own = sorted(WorkingFolders(db).of_repository(repository), key=lambda f: -f.last_active)
    known = [f.repository for f in own if f.repository.remote]
    for clone in map(find_repository, filter(None, [near, *(state.root for state in known)])):
        if any(has_same_remote(clone, state) for state in known):
            within = clone.root + (below(folder, repository.root) or "")
            return within if os.path.isdir(within) else clone.root
    return usual_spelling(folder) if os.path.isdir(usual_spelling(folder)) else None


def local_paths(archive: Archive, key: SessionKey, folder: str | None) -> dict[str, str]:
    """Return where each file goes, by name: where this machine last had it, or else by `folder`."""
    paths = {}
    if folder and key.agent in FORMATS and not is_unowned(key.session):
        locate, real = FORMATS[key.agent].locate, os.path.realpath(folder)  # as agents record it
        names = [generation.file_name for generation in _files(archive, key)]
        paths = {name: locate(key.session, name, real) for name in names}
    own = _files(archive, key._replace(machine=archive.machine))
    present = [g for g in own if os.path.lexists(os.path.join(g.root, g.path))]
    return paths | {generation.file_name: generation.path for generation in present}


def furthest_copies(db: apsw.Connection, own: str, keys: list[SessionKey]) -> list[SessionKey]:
    """Of each session keep the copy that ends last, and of equals this machine's."""
    ended = {session.key: session.ended for session in all_sessions(db)}
    ordered = sorted(keys, key=lambda key: (ended.get(key, 0), key.machine == own, key))
    best = {(key.agent, key.session): key for key in ordered}
    return sorted(best.values(), key=lambda key: (key.machine != own, key))


def _files(archive: Archive, key: SessionKey) -> list[Generation]:
    manifest = Manifest(key.session)
    with suppress(ArchiveDamage):  # restoring reports it
        manifest = archive.session(key).load()
    return manifest.current()
