"""The archive's folders: one for each machine, agent and session."""

import logging
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote

from recalld.archive import small
from recalld.archive.durable import (
    decode_document,
    encode_document,
    make_folder,
    replace_file,
    sync_folder,
    write_document,
)
from recalld.archive.lock import lock
from recalld.archive.machine import (
    infer_machine,
    marker_path,
    raise_version,
    read_machine,
    write_marker,
)
from recalld.archive.manifest import MANIFEST, Generation, Manifest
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
        # Those that moved into an excluded folder, which only their transcript shows.
        self.excluded = Marks(folder, self.machine, "excluded", has_spare=True)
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
                # Twice, for one listing can miss a session that is being folded or unfolded.
                folder = self.folder / machine / agent
                for session in sorted(_sessions_in(folder) | _sessions_in(folder)):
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
        self.key, self.removals = key, removals
        self._segments: dict[str, Segments] = {}
        self.manifest_path = folder / MANIFEST
        self._damage_mark = folder / "damaged"

    def exists(self) -> bool:
        return self.folder.is_dir() or self.is_small()

    def is_small(self) -> bool:
        """Tell whether it is stored as one file."""
        return small.path_of(self.folder).exists()

    def is_empty(self) -> bool:
        """The caller holds the lock."""
        return not (self.is_small() or os.listdir(self.folder))

    def modified_ns(self) -> int:
        return (small.path_of(self.folder) if self.is_small() else self.folder).stat().st_mtime_ns

    def load(self) -> Manifest:
        try:
            return decode_document(self._manifest_bytes(), Manifest)
        except FileNotFoundError:
            if not self.generation_folders():
                return Manifest(self.key.session)
        except ValueError:
            pass
        raise ArchiveDamage(f"{self.manifest_path} is missing or damaged; run `recallctl check`")

    def save(self, manifest: Manifest) -> None:
        if not (self.is_small() and self._manifest_bytes() == encode_document(manifest)):
            write_document(self.manifest_path, manifest)

    def fold(self) -> None:
        """Store it as one file, if it is small enough. The caller holds the lock."""
        self._unfold_if_changed()
        small.fold(self.folder, self.load())

    @contextmanager
    def open_source(self, path: str) -> Iterator[BinaryIO]:
        """Open one of the agent's files as the archive would hold it: without removed secrets."""
        with open_original(self.key.agent, path) as file:
            yield self.removals.scrubber.view(file)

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
        held = small.read(self.folder)
        return sorted({*subfolders(self.folder), *([held.generation] if held else [])})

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
        with lock(self.folder):
            small.path_of(self.folder).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.rmtree(self.folder)
        with suppress(FileNotFoundError):
            sync_folder(self.folder.parent)

    @contextmanager
    def locked(self, create: bool = True) -> Iterator[None]:
        """Keep out other writers, such as a worker that has outlived a killed daemon."""
        with lock(self.folder, create) as is_held:
            if may_change := is_held and create:
                with suppress(OSError):
                    (self.folder / small.PARTIAL).unlink()
                self._unfold_if_changed()
                if (held := small.read(self.folder)) and not held.is_sound():
                    small.unfold(self.folder)  # only the files of a folder can be mended
            yield
            if may_change:
                self._unfold_if_changed()

    def _unfold_if_changed(self) -> None:
        if self.is_small() and os.listdir(self.folder):
            small.unfold(self.folder)

    def _manifest_bytes(self) -> bytes:
        with suppress(FileNotFoundError):
            return self.manifest_path.read_bytes()
        held = small.read(self.folder)
        return held.manifest if held else self.manifest_path.read_bytes()  # it was just unfolded


def _sessions_in(folder: Path) -> set[str]:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        return {
            entry.name.removesuffix(small.SUFFIX)
            for entry in entries
            if entry.name[0] != "." and (entry.name.endswith(small.SUFFIX) or entry.is_dir())
        }
    return set()
