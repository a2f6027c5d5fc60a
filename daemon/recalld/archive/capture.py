"""What the user has asked not to be captured: gaps in time, excluded folders, single sessions."""

import glob
import json
import os
import re
import time
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Self

import msgspec
from msgspec import Struct

from recalld.archive.durable import make_folder, replace_file
from recalld.archive.manifest import Repository
from recalld.archive.repositories import find_repository
from recalld.archive.store import Archive

# File times can lag the clock by this much, on file systems that keep whole seconds.
_CLOCK_SLACK_MS = 2000
_PLAIN_FOLDERS = re.compile(r"(?:/[^/*?[\0]+(?=/|$))+")

Place = tuple[str, Repository]  # a working folder, and the repository that it belongs to


class Gap(Struct, frozen=True):
    """A time when capture was off, in milliseconds since the epoch."""

    project: str  # a repository's root; empty for everywhere
    remote: str
    since: int
    until: int | None = None  # None while it lasts

    def holds(self, written: int) -> bool:
        """Turning capture on settles every file, so a doubtful time falls outside a past gap."""
        if self.until is None:
            return written >= self.since - _CLOCK_SLACK_MS
        return self.since <= written < self.until - _CLOCK_SLACK_MS

    def covers(self, places: Iterable[Place]) -> bool:
        return not self.project or any(
            self.project in _and_parents(folder, repository.root)
            or (self.remote and self.remote == repository.remote)
            for folder, repository in places
        )


class _Stored(Struct):
    gaps: list[Gap]


class Capture(Struct, frozen=True):
    """The rules as they stood when they were loaded."""

    archive: Archive
    gaps: list[Gap]
    exclude: list[str]
    damage: str = ""  # why the gaps are unknown; nothing is captured meanwhile

    @classmethod
    def load(cls, archive: Archive, exclude: Iterable[str] = ()) -> Self:
        written = [_whole_pattern(pattern) for pattern in exclude if pattern]
        patterns = list(dict.fromkeys([*written, *map(_through_links, written)]))
        try:
            stored = msgspec.convert(json.loads(state_path(archive).read_bytes()), _Stored)
        except FileNotFoundError:
            return cls(archive, [], patterns)
        except (ValueError, OSError):
            damage = (
                f"{state_path(archive)} is damaged, so nothing is being captured; "
                "`recallctl capture on` or `off` replaces it"
            )
            return cls(archive, [], patterns, damage)
        return cls(archive, stored.gaps, patterns)

    def allows(self, agent: str, session: str, folder: str) -> bool:
        """Tell whether anything from a session that is working in `folder` may be stored now."""
        marks = self.archive.tombstones, self.archive.frozen
        if self.damage or any(marked.holds(agent, session) for marked in marks):
            return False
        if not (self.gaps or self.exclude):
            return True
        places = [place_of(folder)]
        is_off = any(gap.until is None and gap.covers(places) for gap in self.gaps)
        return not (is_off or is_excluded(self.exclude, places))

    def switch(self, on: bool, project: Repository | None) -> bool:
        """Store the change, for one project or for everywhere. Return whether it was one."""
        root, remote = (project.root, project.remote) if project else ("", "")
        now = time.time_ns() // 1_000_000
        lasting = [
            gap
            for gap in self.gaps
            if gap.until is None and (gap.project == root or (remote and gap.remote == remote))
        ]
        if on:
            gaps = [msgspec.structs.replace(g, until=now) if g in lasting else g for g in self.gaps]
        else:
            gaps = self.gaps if lasting else [*self.gaps, Gap(root, remote, now)]
        if gaps == self.gaps and not self.damage:
            return False
        make_folder(self.archive.folder)
        text = json.dumps(msgspec.to_builtins(_Stored(gaps)), indent=1)
        replace_file(state_path(self.archive), text.encode())
        return True


def state_path(archive: Archive) -> Path:
    return archive.folder / "capture.json"


def place_of(folder: str) -> Place:
    return folder, find_repository(folder)


def is_excluded(patterns: list[str], places: Iterable[Place]) -> bool:
    return any(
        fnmatchcase(candidate, pattern)
        for folder, repository in places
        for candidate in _and_parents(folder, repository.root)
        for pattern in patterns
    )


def _whole_pattern(pattern: str) -> str:
    """A pattern that is not absolute may match at any depth. A folder includes what is in it."""
    pattern = os.path.expanduser(pattern).replace("\\", "/").removesuffix("/**").rstrip("/") or "/"
    return pattern if pattern[0] in "/*" or pattern[1:2] == ":" else f"*/{pattern}"


def _through_links(pattern: str) -> str:
    """Agents record real paths, so resolve the folders that come before the first wildcard."""
    plain = _PLAIN_FOLDERS.match(pattern)
    return glob.escape(os.path.realpath(plain[0])) + pattern[plain.end() :] if plain else pattern


def _and_parents(*folders: str) -> set[str]:
    paths = [PurePosixPath(folder.replace("\\", "/")) for folder in folders]
    return {*folders, *(str(above) for path in paths for above in (path, *path.parents))}
