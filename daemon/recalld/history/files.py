"""Finds the file that a typed path means, with the calls that named it in any clone."""

import os
import posixpath
from pathlib import Path
from typing import NamedTuple

import apsw

from recallctl.protocol.text import some
from recalld.archive.repositories import find_repository
from recalld.git import checkout_root
from recalld.history.actions import Edit, edits_naming, reads_naming
from recalld.history.locations import Location, Locator, Standpoint
from recalld.history.scope import Scope
from recalld.paths import absolute, is_windows

_CHOICES_NAMED = 5


class Named(NamedTuple):
    path: str  # within its project, if it has one
    calls: list[Edit]
    notes: list[str]


class Paths:
    """Reads paths as someone in `folder` means them."""

    def __init__(self, db: apsw.Connection, scope: Scope, folder: str | None) -> None:
        self._db, self._scope, self._folder = db, scope, folder
        self.locator = Locator(db)

    def on_disk(self, typed: str) -> Path | None:
        """Return the file, whether it was named from the current folder or from the top."""
        for start in (self._folder, checkout_root(self._folder or "")):
            path = os.path.join(start or "", typed)
            if os.path.isabs(path) and os.path.exists(path):
                return Path(os.path.realpath(path))
        return None

    def find(self, typed: str, with_reads: bool = False) -> Named:
        """`typed` may also be a folder, or just the end of a path."""
        meanings = self.meanings(typed)
        asked = self._db, posixpath.basename(meanings[0].path), self.locator
        named = edits_naming(*asked) + (reads_naming(*asked) if with_reads else [])
        projects = self._projects()
        # A call belongs to the project of its file, wherever its session began.
        calls = [
            call
            for call in named
            if projects is None or call.location.project in projects or call.location == meanings[0]
        ]
        for meaning in meanings:
            if matching := [call for call in calls if _lies_at(call.location, meaning.path)]:
                return Named(meaning.path or ".", matching, [])

        ending = "/" + posixpath.normpath(typed.replace("\\", "/"))
        matching = [call for call in calls if call.location.path.endswith(ending)]
        paths = [] if self.on_disk(typed) else sorted({call.location.path for call in matching})
        if len(paths) == 1:
            return Named(paths[0], matching, [])
        choice = f"Several files have that name: {some(paths, _CHOICES_NAMED)}. Say which."
        return Named(meanings[0].path, [], [choice] if paths else [])

    def meanings(self, typed: str) -> list[Location]:
        """A relative path is read from the current folder first, then from the project's top."""
        folder, is_full = self._folder or "", typed.startswith("/") or is_windows(typed)
        if not is_full and "\\" in typed and not self.on_disk(typed):
            typed = typed.replace("\\", "/")
        meanings = []
        if folder or is_full:
            meanings.append(self.locator.locate_folder(absolute(typed, folder), Standpoint(folder)))
        is_here = folder and meanings[0].project and os.path.exists(os.path.join(folder, typed))
        if not is_full and not is_here:
            meanings.append(Location("", posixpath.normpath(typed)))
        return meanings

    def _projects(self) -> set[str] | None:
        projects = self._scope.projects(self._db)
        if projects is not None and self._folder:
            projects.add(find_repository(self._folder).root)
        return projects


def _lies_at(location: Location, path: str) -> bool:
    inside = location.path
    if is_windows(location.project or inside):
        inside, path = inside.lower(), path.lower()
    if not path:
        return bool(location.project)
    return inside == path or inside.startswith(f"{path}/")
