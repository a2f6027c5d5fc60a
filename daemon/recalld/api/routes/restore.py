"""Putting sessions back, and taking in those from elsewhere."""

import os
from collections import Counter
from pathlib import Path

from fastapi import APIRouter, Response
from pydantic import Field

from recallctl.types.archive import Imported, Restoration, RestoredFile
from recalld.api.parameters import LOCAL_PATH, Folder, Parameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.archive.bundles import is_part
from recalld.archive.names import is_unowned, session_name
from recalld.archive.restore import restore_session
from recalld.archive.store import SessionKey
from recalld.errors import BadRequest, NotFound
from recalld.history.linking import moved_to
from recalld.history.relocation import furthest_copies, local_folder, local_paths
from recalld.history.sessions import working_folder
from recalld.index import ledger
from recalld.ingest import moved_folders
from recalld.ingest.importing.adding import import_from
from recalld.local import INDEX_WAIT_SECONDS
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Role

router = APIRouter(prefix="/v1")


class RestoreParameters(Parameters):
    session: str | None = Field(None, min_length=1, description="A session's id or unique prefix.")
    all: bool = False
    to: str | None = Field(
        None, pattern=LOCAL_PATH, description="An absolute folder to use as the agent's root."
    )
    machine: str | None = Field(None, description="Whose copy; by default the one that ends last.")
    project_dir: Folder | None = Field(
        None, pattern=LOCAL_PATH, description="Where another machine's session is to go on."
    )
    generation: int | None = Field(None, ge=1, description="An earlier life of its transcript.")
    near: str | None = Field(None, description="A folder to prefer, if it is a matching clone.")


@router.post("/restore", responses=replies(Restoration))
def restore(daemon: Daemon, asked: RestoreParameters) -> Response:
    """Put a session, or everything, back. A file that differs is never overwritten."""
    return reply(restore_sessions(daemon, asked))


def restore_sessions(daemon: Services, asked: RestoreParameters) -> Restoration:
    if asked.all == bool(asked.session):
        raise BadRequest("name one session, or ask for all")
    if asked.all and (asked.project_dir or asked.generation):
        raise BadRequest("a project folder or a generation goes with one session, not with all")
    daemon.ingest.catch_up()
    files: list[RestoredFile] = []
    damaged: list[SessionKey] = []
    resume = None
    moved_roots = moved_folders.present_roots(daemon.archive)
    for key in _chosen(daemon, asked):
        roots = [Path(path) for agent, path in daemon.config.all_roots if agent == key.agent]
        roots += moved_roots if roots and key.agent == "claude" else []
        if not (asked.to or roots):
            raise BadRequest(f"no folder is set for {key.agent} sessions; name one with --to")
        number = _generation(daemon, key, asked.generation)
        is_own = key.machine == daemon.archive.machine
        with daemon.index.read() as db:
            linked = ledger.linked_files(db, key) if asked.session else []
            moved = moved_to(db, key)
            folder = moved or working_folder(db, key)
            if not (is_own and folder and os.path.isdir(folder)):
                found = asked.project_dir or moved or local_folder(db, key, asked.near)
                folder = (found or folder) if is_own else found
        # Under `to`, a copy is wanted, and not a session to go on with.
        stays = (is_own and not moved) or asked.to
        paths = None if stays else local_paths(daemon.archive, key, folder)
        for held in (key, *(key._replace(session=session_name("", path)) for path in linked)):
            stored, into = daemon.archive.session(held), [Path(asked.to)] if asked.to else roots
            with daemon.index.read() as db:
                sizes = {f.folder: f.size for f in ledger.load_progress(db, held).values()}
            restored = restore_session(stored, into, paths, number, sizes, not asked.to)
            files += restored
            damaged += [held] * any(file.outcome == "partial" for file in restored)
        if asked.session and files and not is_unowned(key.session):
            resume = _resume_command(key, folder, files)
    for file in files:
        if any(map(Path(file.path).is_relative_to, moved_roots)):
            file.path = os.path.realpath(file.path)
    if damaged:  # so that `status` goes on saying it
        daemon.checker(deep=True).check_sessions(daemon.ingest, damaged)
    outcomes = Counter(file.outcome for file in files)
    failed = outcomes["conflict"] + outcomes["failed"] + outcomes["partial"]
    return Restoration(outcomes["restored"], outcomes["unchanged"], failed, files, resume)


class ImportParameters(Parameters):
    path: str = Field(pattern=LOCAL_PATH, description="A folder, a file, a tar or a zip.")


@router.post("/import", responses=replies(Imported))
def import_history(daemon: Daemon, asked: ImportParameters) -> Response:
    """Add the transcripts at an absolute path to the archive. None is added twice."""
    daemon.ingest.require_idle(INDEX_WAIT_SECONDS)  # so that the archive holds this machine's own
    imported = import_from(
        Path(asked.path), daemon.archive, daemon.config, daemon.ingest.read_archived
    )
    return reply(imported)


def _chosen(daemon: Services, asked: RestoreParameters) -> list[SessionKey]:
    keys = list(daemon.archive.sessions())
    if asked.session:
        found = daemon.archive.find(asked.session.partition(":")[0])
        keys = [key for key in keys if key[1:] == found[1:]]
    if asked.machine:
        machines = ", ".join(sorted({key.machine for key in keys})) or "no machine"
        if not (keys := [key for key in keys if key.machine == asked.machine]):
            raise NotFound(f"there is no copy from {asked.machine!r}, only from {machines}")
    with daemon.index.read() as db:
        return furthest_copies(db, daemon.archive.machine, keys)


def _generation(daemon: Services, key: SessionKey, wanted: int | None) -> str | None:
    if wanted is None:
        return None
    generations = daemon.archive.session(key).load().generations
    numbers = dict.fromkeys(g.number for g in generations if g.role is not Role.SIDE)
    if str(wanted) not in numbers:
        raise NotFound(f"it has no generation {wanted}, only {', '.join(numbers) or 'side files'}")
    return str(wanted)


def _resume_command(key: SessionKey, folder: str | None, files: list[RestoredFile]) -> str | None:
    if key.agent not in FORMATS or not FORMATS[key.agent].resume:
        return None
    format = FORMATS[key.agent]
    exports = [file.path for file in files if format.import_command and not is_part(file.path)]
    return format.resume_line(key.session, folder, sorted(exports, key=len))
