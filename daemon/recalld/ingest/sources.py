"""Compares the agents' folders with what is known of them, and reports what changed."""

import os
import stat
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import escape, glob
from typing import NamedTuple

from msgspec import Struct

from recalld.archive import bundles
from recalld.archive.names import session_name
from recalld.archive.originals import first_bytes, plain_path
from recalld.archive.restore import RESTORING_PREFIX
from recalld.archive.store import Archive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.index.ledger import Key, Stamp
from recalld.ingest import moved_folders
from recalld.times import now
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Placement, Takes

ACTIVE_FILES = 32
# Where events may be late, a query polls up to this many files, or else only the active ones.
POLLED_FILES = 2000
# What has changed this lately could change again without its time changing.
FRESH_NS = 2_000_000_000
IDLE_SECONDS = 120.0  # a session that has not changed for so long has likely ended
# A prompt is noted in a bundle before its transcript exists. That has had time to come by then.
LOST_AFTER_MILLIS = 3_600_000


class Root(NamedTuple):
    agent: str
    path: str

    def folders(self) -> list[str]:
        return [os.path.join(self.path, folder) for folder in FORMATS[self.agent].folders]

    def bundles(self) -> list[str]:
        patterns = (bundle.file for bundle in FORMATS[self.agent].bundles)
        return [path for name in patterns for path in glob(os.path.join(escape(self.path), name))]

    def place(self, path: str) -> Placement | None:
        """Ask the agent's format whose file this is. It may read the file, and raise OSError."""
        relative = plain_path(self.agent, path[len(self.path) + 1 :])
        if moved_folders.is_moved(self.path) and not moved_folders.is_taken(relative, path):
            return None
        return FORMATS[self.agent].place(relative, lambda: first_bytes(self.agent, path))

    def is_available(self) -> bool:
        """A root that is missing or unmounted says nothing about the files that were in it."""
        is_dangling = any(os.path.islink(f) and not os.path.exists(f) for f in self.folders()[:1])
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
        """A file that has shrunk a little has most likely only lost its end."""
        size, archived = (stamp.size if stamp else 0 for stamp in (self.now, self.before))
        return min(size, abs(size - archived))


class Sources:
    """Belongs to the ingest thread."""

    def __init__(
        self,
        archive: Archive,
        roots: list[Root],
        known: dict[str, tuple[Key, Stamp]],
        patterns: Iterable[Root] = (),
    ) -> None:
        """`patterns` are globs for roots that come and go. Each rescan looks for those."""
        self.roots = roots
        self._patterns = [*patterns, Root("claude", moved_folders.root_pattern(archive))]
        self._archive = archive
        self._bundles: dict[str, object] = {}  # each one's signature, when all of it was known
        self.linked_folders: set[str] = set()  # a recursive watch does not see into these
        self._listed: dict[str, int] = {}  # each folder's time of change when it was last listed
        self.problems: dict[str, str] = {}
        self._machine = archive.machine
        self._forgotten = set(archive.tombstones)
        self._archived: set[SessionKey] = set()  # known to have a transcript in the archive
        self._known = known
        self._paths: dict[Key, list[str]] = {}  # a set for each would take 1 MB more
        for path, (key, _) in known.items():
            self._paths.setdefault(key, []).append(path)
        newest = sorted(known, key=lambda path: known[path][1].modified_ns)[-ACTIVE_FILES:]
        self._active = dict.fromkeys(path for path in newest if not bundles.is_part(path))

    def __len__(self) -> int:
        return len(self._known)

    def rescan(self) -> list[Change]:
        self.problems, self.linked_folders, self._listed = {}, set(), {}
        found = (Root(agent, path) for agent, pattern in self._patterns for path in glob(pattern))
        self.roots = list(dict.fromkeys([*self.roots, *found]))
        known, changes = sorted(self._known), []
        for root in self.roots:
            own = _below(known, root.path)
            for folder in root.folders():
                changes += self._compare(root, self._walk(folder), _below(own, folder))
            coming: dict[SessionKey, list[str]] = {}
            for change in changes:
                coming.setdefault(change.key, []).append(change.path)
            for path in {*root.bundles(), *map(os.path.dirname, filter(bundles.is_part, own))}:
                changes += self._examine_bundle(root, path, _below(own, path), coming)
        return changes

    def poll_active(self) -> list[Change]:
        """Look at the files that changed last: their next event may be late, or never come."""
        changed = [path for path in self._active if _stamp(path) != self._known[path][1]]
        changes = [change for path in changed for change in self.examine(path)]
        for root in self.roots:
            for path in root.bundles():
                bundle = bundles.bundle_at(path)
                is_live = bundle and bundle.takes is not Takes.LOST
                if is_live and bundles.signature(path) != self._bundles.get(path):
                    changes += self._examine_bundle(root, path, self._known_below(path), {})
        return changes

    def poll(self, folder: str) -> list[Change]:
        """Find what a walk would, but list only the folders that have gained or lost a name."""
        if len(self._known) > POLLED_FILES:
            return []
        inside, changes = folder + os.sep, []
        listed = {folder: self._listed.get(folder, 0)}
        listed |= {path: at for path, at in self._listed.items() if path.startswith(inside)}
        for path, changed_ns in listed.items():
            if _changed_ns(path) != changed_ns:
                self._listed.pop(path, None)
                changes += self._examine_new_in(path)
        for path in self._known_below(folder):
            if _changed_ns(path) != self._known[path][1].changed_ns:
                changes += self.examine(path)
        return changes

    def examine(self, path: str, is_folder: bool = False) -> list[Change]:
        if not (root := self._root_of(path)):
            return []
        known = self._known_below(path) if is_folder else [path] * (path in self._known)
        return self._compare(root, self._walk(path), known)

    def paths(self, key: SessionKey) -> list[str]:
        return sorted(self._paths.get(key, ()))

    def of_session(self, key: SessionKey) -> list[Change]:
        """Return a session's files as if they had been touched."""
        return [
            Change(key, root, path, self._known[path][1], self._known[path][1])
            for path in self.paths(key)
            if (root := self._root_of(path))
        ]

    def record(self, key: SessionKey, path: str, stamp: Stamp | None) -> None:
        self._active.pop(path, None)
        if known := self._known.pop(path, None):
            self._paths[known[0]].remove(path)
        if not stamp:
            return
        self._known[path] = key, stamp
        self._paths.setdefault(key, []).append(path)
        if not bundles.is_part(path):
            self._active[path] = None
        if len(self._active) > ACTIVE_FILES:
            del self._active[min(self._active, key=lambda p: self._known[p][1].modified_ns)]

    def _examine_new_in(self, folder: str) -> list[Change]:
        if not (root := self._root_of(folder)):
            return []
        return self._compare(root, self._walk(folder, only_new=True), ())

    def _root_of(self, path: str) -> Root | None:
        """One agent's root may lie inside another's."""
        holding = (root for root in self.roots if path.startswith(root.path + os.sep))
        return max(holding, key=lambda root: len(root.path), default=None)

    def _known_below(self, folder: str) -> list[str]:
        inside = folder + os.sep
        return [path for path in self._known if path.startswith(inside)]

    def _compare(
        self, root: Root, found: Iterable[tuple[str, Stamp]], known: Iterable[str]
    ) -> list[Change]:
        missing, changes = set(known), []
        for path, stamp in found:  # one at a time: holding all would raise idle memory
            missing.discard(path)
            changes.append(self._change(root, path, stamp))
        if missing and root.is_available():
            gone = sorted(p for p in missing if not self._is_unreadable(p))
            changes += (self._change(root, p, None) for p in gone)
        return [change for change in changes if change and not self._pass_over(change)]

    def _examine_bundle(
        self, root: Root, path: str, known: list[str], coming: dict[SessionKey, list[str]]
    ) -> list[Change]:
        """`coming` are the files of each session that have just been found."""
        signature, bundle = bundles.signature(path), bundles.bundle_at(path)
        try:
            parts = bundles.parts_of(path)
        except OSError as error:
            self._note(path, error)
            return []
        self.problems.pop(path, None)

        def is_taken(change: Change) -> bool:
            if not (bundle and change.now) or change.before or bundle.takes is Takes.ALL:
                return True
            key = change.key
            files = [*coming.get(key, ()), *self._paths.get(key, ())]
            if bundle.takes is Takes.HELD:
                return bool(files) or self._archive.session(key).exists()
            is_due = now() - change.now.modified_ns // 1_000_000 > LOST_AFTER_MILLIS
            return is_due and not self._has_transcript(key, files)

        found = ((os.path.join(path, name), _part_stamp(part)) for name, part in parts.items())
        changes = list(filter(is_taken, self._compare(root, found, known)))
        if not changes:
            self._bundles[path] = signature
        return changes

    def _has_transcript(self, key: SessionKey, files: list[str]) -> bool:
        """Other files of a session, such as its tasks, may outlive the purge."""
        if key in self._archived or any(f.endswith(f"{os.sep}{key.session}.jsonl") for f in files):
            return True
        with suppress(OSError, ArchiveDamage):
            if not self._archive.session(key).load().has_transcript():
                return False
        self._archived.add(key)
        return True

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

    def _walk(self, top: str, only_new: bool = False) -> Iterator[tuple[str, Stamp]]:
        """Yield each regular file once. Links come last, so a folder keeps its own name.

        `only_new` leaves out what is known, and so cannot tell where a link to a folder leads.
        """
        paths: list[str] = [top]
        links: list[str] = []
        visited: set[tuple[int, int]] = set()
        while paths or links:
            is_link = not paths
            path = (paths or links).pop()
            if only_new and (path in self._known or path in self._listed):
                continue
            try:
                status = os.stat(path)
                if stat.S_ISREG(status.st_mode):
                    if RESTORING_PREFIX not in path:
                        yield path, Stamp.of(status)
                elif stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in visited:
                    if is_link and (only_new or _holds(path, top)):
                        continue
                    visited.add((status.st_dev, status.st_ino))
                    if is_link:
                        self.linked_folders.add(path)
                    with os.scandir(path) as entries:
                        for entry in entries:
                            (links if entry.is_symlink() else paths).append(entry.path)
                    if len(self._known) <= POLLED_FILES:
                        is_fresh = time.time_ns() - status.st_ctime_ns < FRESH_NS
                        self._listed[path] = 0 if is_fresh else status.st_ctime_ns
            except OSError as error:
                self._note(path, error)

    def _note(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            self.problems[path] = f"cannot read {path}: {error.strerror}"

    def _is_unreadable(self, path: str) -> bool:
        return any(path == p or path.startswith(p + os.sep) for p in self.problems)


def stamp_of(path: str) -> Stamp:
    """Raise OSError unless it is a regular file, or a part of a bundle."""
    try:
        status = os.stat(path)
    except NotADirectoryError:
        return _part_stamp(bundles.find_part(path))
    if not stat.S_ISREG(status.st_mode):
        raise FileNotFoundError(path)
    return Stamp.of(status)


def _part_stamp(part: bundles.Part) -> Stamp:
    written_ns = min(part.written * 1_000_000, (1 << 63) - 1)
    return Stamp(part.size, written_ns, part.mark, written_ns)


def _stamp(path: str) -> Stamp | None:
    try:
        return stamp_of(path)
    except OSError:
        return None


def _changed_ns(path: str) -> int | None:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return None


def _below(paths: list[str], folder: str) -> list[str]:
    """`paths` are sorted, and "0" is the character after the slash."""
    return paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")]


def _holds(link: str, folder: str) -> bool:
    """A link to a folder above would pull in everything beside the agent's files."""
    return os.path.realpath(folder).startswith(os.path.realpath(link).rstrip(os.sep) + os.sep)
