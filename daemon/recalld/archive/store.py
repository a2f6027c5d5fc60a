"""The archive's folders: one for each machine, agent and session."""

import fcntl
import logging
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote

from recalld.archive.durable import (
    make_folder,
    read_document,
    replace_file,
    sync_folder,
    write_document,
)
from recalld.archive.machine import (
    infer_machine,
    marker_path,
    raise_version,
    read_machine,
    write_marker,
)
from recalld.archive.manifest import Generation, Manifest
from recalld.archive.marks import Marks
from recalld.archive.names import complete_id, folder_name, is_unowned, subfolders
from recalld.archive.originals import open_original
from recalld.archive.removals import Removals
from recalld.archive.segments import Segments
from recalld.errors import ArchiveDamage, NotFound
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Role

log = logging.getLogger(__name__)


class SessionKey(NamedTuple):
    machine: str
    agent: str
    session: str


class Archive:
    def __init__(self, folder: Path, known_as: str | None = None) -> None:
        """Open the archive, creating it if need be. One from a newer version is refused.

        `known_as` is the machine's name in the stores that it writes to, should the archive's go.
        """
        self.folder = folder
        named = read_machine(folder)
        self.machine = named or known_as or infer_machine(folder)
        is_empty = not (named or (folder / folder_name(self.machine)).exists())
        self.was_lost = bool(known_as) and is_empty
        self.tombstones = Marks(folder, self.machine, "forgotten", has_spare=True)
        self.frozen = Marks(folder, self.machine, "frozen", has_spare=True)
        self.removals = Removals(folder, self.machine)
        with suppress(OSError):  # ingest tries again, and says why it cannot
            self.mend_marker()

    def mend_marker(self) -> bool:
        """Write `archive.json` if it is missing or damaged; return whether it was."""
        if read_machine(self.folder):
            raise_version(self.folder)
            return False
        if subfolders(self.folder):
            log.warning("%s is missing or damaged; rewriting it", marker_path(self.folder))
        write_marker(self.folder, self.machine)
        return True

    def session(self, key: SessionKey) -> "SessionArchive":
        return SessionArchive(self.folder.joinpath(*map(folder_name, key)), key, self.removals)

    def sessions(self) -> Iterator[SessionKey]:
        for machine in subfolders(self.folder):
            for agent in subfolders(self.folder / machine):
                for session in subfolders(self.folder / machine / agent):
                    yield SessionKey(*map(unquote, (machine, agent, session)))

    def strays(self, sessions: Collection[str]) -> set[SessionKey]:
        """Return the files of these sessions that an earlier release filed without an owner."""
        found = set()
        for key in self.sessions():
            if is_unowned(key.session) and key.agent in FORMATS:
                with suppress(ArchiveDamage):
                    paths = [g.path for g in self.session(key).load().generations]
                    places = (FORMATS[key.agent].place(path, bytes) for path in paths)
                    if any(placed and placed.session in sessions for placed in places):
                        found.add(key)
        return found

    def find(self, prefix: str) -> SessionKey:
        """Return the session with this id or unique prefix, preferring this machine's copy."""
        session = self.whole_id(prefix)
        if any(session == forgotten for _, forgotten in self.tombstones):
            raise NotFound(f"session {prefix!r} was forgotten")
        keys = (key for key in self.sessions() if key.session == session)
        return min(keys, key=lambda key: key.machine != self.machine)

    def whole_id(self, prefix: str) -> str:
        """A forgotten session counts only if it is named in full, or no other one matches."""
        held = {key.session for key in self.sessions()}
        forgotten = {session for _, session in self.tombstones}
        if prefix in held | forgotten:
            return prefix
        for ids in (held, forgotten):
            if found := complete_id(prefix, ids, "sessions"):
                return found
        raise NotFound(f"the archive has no session {prefix!r}; `recallctl sessions` lists them")


class SessionArchive:
    def __init__(self, folder: Path, key: SessionKey, removals: Removals) -> None:
        self.folder = folder
        self.key, self._removals = key, removals
        self._segments: dict[str, Segments] = {}
        self.manifest_path = folder / "manifest.json"
        self._damage_mark = folder / "damaged"

    def load(self) -> Manifest:
        try:
            return read_document(self.manifest_path, Manifest)
        except FileNotFoundError:
            if not self.generation_folders():
                return Manifest(self.key.session)
        except ValueError:
            pass
        raise ArchiveDamage(f"{self.manifest_path} is missing or damaged; run `recallctl check`")

    def save(self, manifest: Manifest) -> None:
        write_document(self.manifest_path, manifest)

    @contextmanager
    def open_source(self, path: str) -> Iterator[BinaryIO]:
        """Open one of the agent's files as the archive would hold it: without removed secrets."""
        with open_original(self.key.agent, path) as file:
            yield self._removals.scrubber.view(file)

    def is_damaged(self) -> bool:
        """Tell whether damage was found and not mended. The index's note of it can be lost."""
        return self._damage_mark.exists()

    def set_damaged(self, is_damaged: bool) -> None:
        if not is_damaged:
            self._damage_mark.unlink(missing_ok=True)
        elif not self.is_damaged():
            make_folder(self.folder)
            replace_file(self._damage_mark, b"")

    def rescued_path(self, generation_folder: str) -> Path:
        """Return where the index's prose of a generation's lost segments is kept."""
        return self.folder / generation_folder / "rescued.json"

    def generation_folders(self) -> list[str]:
        return subfolders(self.folder)

    def segments(self, generation_folder: str) -> Segments:
        if generation_folder not in self._segments:
            self._segments[generation_folder] = Segments(self.folder / generation_folder)
        return self._segments[generation_folder]

    def new_generation(
        self, manifest: Manifest, name: str, role: Role, root: str, path: str
    ) -> Generation:
        """Add a generation to `manifest`, in a folder that holds nothing yet."""
        taken = {generation.folder for generation in manifest.generations}
        taken.update(os.listdir(self.folder))
        number = 1
        while (folder := f"{folder_name(name)}@{number}") in taken:
            number += 1
        manifest.generations.append(Generation(folder, name, role, root, path))
        return manifest.generations[-1]

    def erase(self) -> None:
        with self.locked():
            shutil.rmtree(self.folder)
        sync_folder(self.folder.parent)

    @contextmanager
    def locked(self, create: bool = True) -> Iterator[None]:
        """Keep out other writers, such as a worker that has outlived a killed daemon."""
        if create:
            make_folder(self.folder)
        elif not self.folder.is_dir():
            yield
            return
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
