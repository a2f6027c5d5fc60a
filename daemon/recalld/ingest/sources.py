"""Compares the agents' folders with what is known of them, and reports what changed."""

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from recalld.archive.names import session_name
from recalld.archive.originals import first_bytes, plain_path
from recalld.archive.restore import RESTORING_PREFIX
from recalld.archive.store import Archive, SessionKey
from recalld.index.ledger import Key, Stamp
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Placement

ACTIVE_FILES = 32


class Root(NamedTuple):
    agent: str
    path: str

    def folders(self) -> list[str]:
        return [os.path.join(self.path, folder) for folder in FORMATS[self.agent].folders]

    def place(self, path: str) -> Placement | None:
        """Ask the agent's format whose file this is. It may read the file, and raise OSError."""
        relative = plain_path(self.agent, path[len(self.path) + 1 :])
        return FORMATS[self.agent].place(relative, lambda: first_bytes(self.agent, path))

    def is_available(self) -> bool:
        """A root that is missing or unmounted says nothing about the files that were in it."""
        transcripts = self.folders()[0]
        is_dangling = os.path.islink(transcripts) and not os.path.exists(transcripts)
        return os.path.isdir(self.path) and not is_dangling


class Change(Struct):
    """A file that appeared, changed or went."""

    key: SessionKey
    root: Root
    path: str  # absolute
    before: Stamp | None
    now: Stamp | None

    @property
    def relative_path(self) -> str:
        return self.path[len(self.root.path) + 1 :]

    @property
    def new_bytes(self) -> int:
        size, archived = (stamp.size if stamp else 0 for stamp in (self.now, self.before))
        return size - archived if size >= archived else size


class Sources:
    """Belongs to the ingest thread."""

    def __init__(self, archive: Archive, roots: list[Root], known: dict[str, tuple[Key, Stamp]]):
        self.roots = roots
        self.linked_folders: set[str] = set()  # a recursive watch does not see into these
        self.problems: dict[str, str] = {}
        self._machine = archive.machine
        self._forgotten = set(archive.tombstones)
        self._known = known
        self._paths: dict[Key, list[str]] = {}  # a set for each would take 1 MB more
        for path, (key, _) in known.items():
            self._paths.setdefault(key, []).append(path)
        newest = sorted(known, key=lambda path: known[path][1].modified_ns)[-ACTIVE_FILES:]
        self._active = dict.fromkeys(newest)

    def __len__(self) -> int:
        return len(self._known)

    def rescan(self) -> list[Change]:
        self.problems, self.linked_folders = {}, set()
        folders = [folder for root in self.roots for folder in root.folders()]
        return [change for folder in folders for change in self.examine(folder, is_folder=True)]

    def poll_active(self) -> list[Change]:
        """Look at the files that changed last: their next event may be late, or never come."""
        changed = [path for path in self._active if _stamp(path) != self._known[path][1]]
        return [change for path in changed for change in self.examine(path)]

    def examine(self, path: str, is_folder: bool = False) -> list[Change]:
        root = next((r for r in self.roots if path.startswith(r.path + os.sep)), None)
        if not root:
            return []
        inside = path + os.sep
        missing = {p for p in self._known if p.startswith(inside)} if is_folder else set()
        if not is_folder and path in self._known:
            missing.add(path)
        changes = []
        for found, stamp in self._walk(path):  # one at a time: holding all would raise idle memory
            missing.discard(found if is_folder else path)
            changes.append(self._change(root, found, stamp))
        if missing and root.is_available():
            gone = sorted(p for p in missing if not self._is_unreadable(p))
            changes += (self._change(root, p, None) for p in gone)
        return [change for change in changes if change and not self._pass_over(change)]

    def paths(self, key: SessionKey) -> list[str]:
        return sorted(self._paths.get(key, ()))

    def of_session(self, key: SessionKey) -> list[Change]:
        """Return a session's files as if they had been touched."""
        return [
            Change(key, root, path, self._known[path][1], self._known[path][1])
            for path in self.paths(key)
            for root in self.roots
            if path.startswith(root.path + os.sep)
        ]

    def record(self, key: SessionKey, path: str, stamp: Stamp | None) -> None:
        self._active.pop(path, None)
        if known := self._known.pop(path, None):
            self._paths[known[0]].remove(path)
        if not stamp:
            return
        self._known[path] = key, stamp
        self._paths.setdefault(key, []).append(path)
        self._active[path] = None
        if len(self._active) > ACTIVE_FILES:
            del self._active[min(self._active, key=lambda p: self._known[p][1].modified_ns)]

    def _pass_over(self, change: Change) -> bool:
        """A forgotten session's bytes are not pending, and need no job."""
        if is_forgotten := (change.key.agent, change.key.session) in self._forgotten:
            self.record(change.key, change.path, change.now)
        return is_forgotten

    def _change(self, root: Root, path: str, now: Stamp | None) -> Change | None:
        if known := self._known.get(path):
            key, before = known
            return None if before == now else Change(SessionKey(*key), root, path, before, now)
        relative = path[len(root.path) + 1 :]
        try:
            placed = root.place(path)
        except OSError as error:
            self._note(path, error)
            return None
        if not placed:
            return None
        session = session_name(placed.session, relative)
        return Change(SessionKey(self._machine, root.agent, session), root, path, None, now)

    def _walk(self, top: str) -> Iterator[tuple[str, Stamp]]:
        """Yield each regular file once. Links come last, so a folder keeps its own name."""
        paths: list[str] = [top]
        links: list[str] = []
        visited: set[tuple[int, int]] = set()
        while paths or links:
            is_link = not paths
            path = (paths or links).pop()
            try:
                status = os.stat(path)
                if stat.S_ISREG(status.st_mode):
                    if RESTORING_PREFIX not in path:
                        yield path, Stamp.of(status)
                elif stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in visited:
                    if is_link and _holds(path, top):
                        continue
                    visited.add((status.st_dev, status.st_ino))
                    if is_link:
                        self.linked_folders.add(path)
                    with os.scandir(path) as entries:
                        for entry in entries:
                            (links if entry.is_symlink() else paths).append(entry.path)
            except OSError as error:
                self._note(path, error)

    def _note(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            self.problems[path] = f"cannot read {path}: {error.strerror}"

    def _is_unreadable(self, path: str) -> bool:
        return any(path == p or path.startswith(p + os.sep) for p in self.problems)


def _stamp(path: str) -> Stamp | None:
    try:
        return Stamp.of(os.stat(path))
    except OSError:
        return None


def _holds(link: str, folder: str) -> bool:
    """A link to a folder above would pull in everything beside the agent's files."""
    return os.path.realpath(folder).startswith(os.path.realpath(link).rstrip(os.sep) + os.sep)
