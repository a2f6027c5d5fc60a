"""Finds where another machine's session belongs on this one: in the clone of its repository."""

import os
from contextlib import suppress

import apsw

from recalld.archive.manifest import Generation, Manifest
from recalld.archive.names import is_unowned
from recalld.archive.repositories import find_repository
from recalld.archive.store import Archive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.history.membership import WorkingFolders
from recalld.history.sessions import all_sessions, working_folder
from recalld.paths import repository_name
from recalld.transcripts import FORMATS


def local_folder(db: apsw.Connection, key: SessionKey, near: str | None) -> str | None:
    """Return the folder here that matches a session's; in the clone at `near`, if that is one."""
    if not (folder := working_folder(db, key)):
        return None
    with_remote = [f for f in WorkingFolders(db).all if f.repository.remote]
    if theirs := next((f for f in with_remote if f.path == folder), None):
        root, name = theirs.root, repository_name(theirs.repository.remote)
        latest_first = sorted(with_remote, key=lambda f: -f.last_active)
        known = [f.root for f in latest_first if repository_name(f.repository.remote) == name]
        for clone in map(find_repository, filter(None, [near, *known])):
            if clone.confirmed and repository_name(clone.remote) == name:
                within = clone.root + folder.removeprefix(root).replace("\\", "/")
                return within if folder.startswith(root) and os.path.isdir(within) else clone.root
    return folder if os.path.isdir(folder) else None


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
