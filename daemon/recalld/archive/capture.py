"""What the user has asked not to be captured: gaps in time, excluded folders, single sessions."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from recallctl.protocol.patterns import folder_glob
from recalld.archive.durable import make_folder, read_document, write_document
from recalld.archive.links import Link, Place, linked_places
from recalld.archive.manifest import Repository
from recalld.archive.repositories import find_repository, has_same_remote, read_repository
from recalld.archive.store import Archive
from recalld.paths import agents_worktree, below, comparable, usual_spelling
from recalld.times import now

# File times can lag the clock by this much, on file systems that keep whole seconds.
_CLOCK_SLACK_MS = 2000


_PLAIN_FOLDERS = re.compile(r"(?:/[^/*?[\0]+(?=/|$))+")


class Gap(Struct, frozen=True):
    """A time when capture was off, in milliseconds since the epoch."""

    project: str  # a repository's root; empty for everywhere
    remote: str
    since: int
    until: int | None = None  # None while it lasts
    # Clocks jump. Under the roots that were looked through as it began, all that is new falls in
    # it, but for the files that were waiting then: their marks, joined by spaces.
    roots: tuple[str, ...] = ()
    waiting: str = ""

    def holds(self, root: str, mark: str, written: int) -> bool:
        """Turning capture on settles every file, so a doubtful time falls outside a past gap."""
        if self.until is not None:
            return self.since <= written < self.until - _CLOCK_SLACK_MS and self.until <= now()
        if root in self.roots:
            return mark not in self.waiting
        return written >= self.since - _CLOCK_SLACK_MS

    def covers(self, places: Iterable[Place]) -> bool:
        return not self.project or any(
            is_named([glob.escape(self.project)], [folder, repository.root])
            or self.is_of_clone(repository)
            for folder, repository in places
        )

    def is_of_clone(self, repository: Repository) -> bool:
        return has_same_remote(Repository(self.project, self.remote), repository)


class _Stored(Struct, omit_defaults=True):
    gaps: list[Gap]
    # Rules reach through links, so the two are kept, and lost, together.
    links: list[Link] = []


class PublishedRules(Struct):
    """The copy in the index, where queries look."""

    gaps: list[Gap] = []
    exclude: list[str] = []
    links: list[Link] = []


class Capture(Struct, frozen=True):
    """The rules as they stood when they were loaded."""

    archive: Archive
    gaps: list[Gap]
    exclude: list[str]
    damage: str = ""  # why the gaps are unknown; nothing is captured meanwhile
    links: list[Link] = []

    @classmethod
    def load(cls, archive: Archive, exclude: Iterable[str] = ()) -> Self:
        patterns = list(exclude)
        try:
            stored = read_document(state_path(archive), _Stored)
        except FileNotFoundError:
            return cls(archive, [], patterns)
        except (ValueError, OSError):
            damage = (
                f"{state_path(archive)} is damaged, so nothing is being captured; "
                "`recallctl capture on` or `off` replaces it"
            )
            return cls(archive, [], patterns, damage)
        return cls(archive, stored.gaps, patterns, links=stored.links)

    def allows(self, agent: str, session: str, folder: str) -> bool:
        """Tell whether anything from a session that is working in `folder` may be stored now."""
        marks = self.archive.tombstones, self.archive.frozen
        if self.damage or any(marked.holds(agent, session) for marked in marks):
            return False
        if not (self.gaps or self.exclude):
            return True
        try:
            places = linked_places(self.links, place_of(folder))
        except PermissionError:
            return False
        is_off = any(gap.until is None and gap.covers(places) for gap in self.gaps)
        return not (is_off or is_excluded(globs_of(self.exclude), places))

    def switch(
        self, on: bool, project: Repository | None, roots: list[str], waiting: list[str]
    ) -> bool:
        """Store the change, for one project or for everywhere. Return whether it was one."""
        project = project or Repository("")
        lasting = [
            gap
            for gap in self.gaps
            if gap.until is None
            and (folded(gap.project) == folded(project.root) or gap.is_of_clone(project))
        ]
        if on:
            ended = {"until": now(), "roots": (), "waiting": ""}
            gaps = [replace(gap, **ended) if gap in lasting else gap for gap in self.gaps]
        else:
            new = Gap(project.root, project.remote, now(), None, tuple(roots), " ".join(waiting))
            gaps = self.gaps if lasting else [*self.gaps, new]
        if gaps == self.gaps and not self.damage:
            return False
        make_folder(self.archive.folder)
        write_document(state_path(self.archive), _Stored(gaps, self.links))
        return True

    def relink(self, added: list[Link], removed: list[Link]) -> None:
        links = [link for link in dict.fromkeys([*self.links, *added]) if link not in removed]
        make_folder(self.archive.folder)
        write_document(state_path(self.archive), _Stored(self.gaps, links))


def state_path(archive: Archive) -> Path:
    return archive.folder / "capture.json"


def file_mark(path: str, stamp: tuple[int, ...]) -> str:
    """Stand for a file as it is now, without naming it."""
    return hashlib.blake2b(os.fsencode(f"{path}{stamp[:2]}"), digest_size=6).hexdigest()


def place_of(folder: str) -> Place:
    """Raise PermissionError if recall may not look: a rule may name the folder's repository."""
    return folder, read_repository(folder)


def is_excluded(globs: list[str], places: Iterable[Place]) -> bool:
    return any(
        is_named(globs, [folder, repository.root, *_in_clones(globs, folder, repository)])
        for folder, repository in places
    )


def _in_clones(globs: list[str], folder: str, repository: Repository) -> list[str]:
    """A worktree that is gone cannot say whose it was. Look for its remote where rules point."""
    worktree = agents_worktree(folder)
    if repository.confirmed or not (worktree and repository.remote):
        return []
    matches = (path for pattern in globs if pattern.startswith("/") for path in glob.iglob(pattern))
    near = (find_repository(os.path.join(path, os.path.basename(worktree))) for path in matches)
    inside = below(folder, worktree) or ""
    return [clone.root + inside for clone in near if has_same_remote(clone, repository)]


def folded(path: str) -> str:
    """Return a path or a glob as rules compare it.

    Case is folded on every system: a disk that ignores it can be mounted anywhere, and a rule
    that covers too much is the smaller harm.
    """
    path = comparable(path.replace("\\", "/").casefold())
    path = re.sub("^/system/volumes/data(?=/)", "", path)  # macOS has this second way in
    return os.path.normpath(path) if path else path


def globs_of(rules: Iterable[str]) -> list[str]:
    """Return all that the `exclude` rules may mean, given the links that exist now."""
    globs: list[str] = []
    for rule in rules:
        # A bracket may be a letter of the name, and a shell's `\ ` a space.
        for written in {folder_glob(rule), folder_glob(rule.replace("\\ ", " "))}:
            for pattern in {written, written.replace("/**/", "/"), written.replace("[", "[[]")}:
                globs += (pattern, *_through_links(pattern))
    return sorted(set(globs))


def is_named(globs: Iterable[str], folders: Iterable[str]) -> bool:
    """Tell whether a glob matches one of the folders, or a folder above one."""
    paths = {PurePosixPath(folded(way)) for folder in folders for way in _ways_to(folder)}
    candidates = {str(above) for path in paths for above in (path, *path.parents)}
    return any(
        fnmatchcase(candidate, pattern)
        for pattern in map(folded, globs)
        for candidate in candidates
    )


def _through_links(pattern: str) -> list[str]:
    """Agents record real paths. A link may come before the first wildcard, or be matched by one."""
    if not pattern.startswith("/"):
        return []
    start = _PLAIN_FOLDERS.match(pattern)
    found = [glob.escape(os.path.realpath(start[0])) + pattern[start.end() :]] if start else []
    real = {path: os.path.realpath(path) for path in glob.iglob(pattern)} if start else {}
    return found + [glob.escape(target) for path, target in real.items() if target != path]


def _ways_to(folder: str) -> set[str]:
    folder = usual_spelling(folder)
    is_local = folder.startswith("/") and "\0" not in folder
    return {folder, os.path.realpath(folder)} if is_local else {folder} - {""}
