"""Says which repository a path lies in and where, so that one file has one name in every
worktree and clone, on any system. The disk is asked first; for a folder that is gone, the
folders that sessions worked in have to do."""

import os
import posixpath
import re
from typing import NamedTuple

import apsw

from recalld.archive.repositories import find_repository
from recalld.git import checkout_root
from recalld.history.projects import stored_links
from recalld.history.threads import is_feature_branch
from recalld.paths import (
    absolute,
    below,
    comparable,
    enclosing,
    holders,
    is_windows,
    usual_spelling,
)

_NESTED_WORKTREE = re.compile(r"/(?:\.claude/worktrees|\.worktrees)/")


class Location(NamedTuple):
    project: str  # empty if the path lies in none
    path: str  # within the project, with forward slashes; else in full


class Standpoint(NamedTuple):
    """Where a turn was when it named a path."""

    cwd: str
    project: str = ""
    branch: str = ""


class Locator:
    """Remembers what it has looked up, so it serves one request."""

    def __init__(self, db: apsw.Connection) -> None:
        self._projects: dict[str, str] = {}  # of each working folder and root
        self._projects |= {link.new.root: link.new.root for link in stored_links(db)}
        for path, project in db.execute("SELECT path, project FROM folders ORDER BY confirmed"):
            self._projects |= {usual_spelling(path): project, project: project}
        self._spellings = {comparable(folder): folder for folder in self._projects if folder}
        self._located: dict[tuple[str, str, str], Location] = {}

    def locate(self, path: str, seen_from: Standpoint) -> Location:
        folder, name = posixpath.split(absolute(path, seen_from.cwd))
        key = folder, seen_from.project, seen_from.branch
        if key not in self._located:
            self._located[key] = self.locate_folder(folder, seen_from)
        project, inside = self._located[key]
        return Location(project, posixpath.join(inside, name))

    def locate_folder(self, folder: str, seen_from: Standpoint) -> Location:
        """`folder` is spelt as `absolute` returns it."""
        if top := checkout_root(folder):
            project, root, folder = (
                find_repository(str(top)).root,
                str(top),
                os.path.realpath(folder),
            )
        elif found := self._known_root(folder, seen_from.branch) or _sibling(folder, seen_from):
            project, root = found
        else:
            return Location("", folder)
        inside = below(folder, root) or ""
        if nested := _NESTED_WORKTREE.match(inside):
            holder = folder[: len(folder) - len(inside) + nested.end()]
            inside = self._within_worktree(holder, inside[nested.end() :], seen_from.branch)
        return Location(project, inside.lstrip("/"))

    def _known_root(self, folder: str, branch: str) -> tuple[str, str] | None:
        """Return the innermost project that holds `folder`, and the top of that checkout."""
        known = [self._spellings[up] for up in holders(folder) if up in self._spellings]
        if not known:
            return None
        project = self._projects[known[-1]]
        if enclosing(folder, [project]):
            return project, project
        # A worktree kept elsewhere. Sessions may all have started below its top.
        outermost = next(root for root in known if self._projects[root] == project)
        named = _up_to_branch(outermost, branch) if is_feature_branch(branch) else ""
        is_top = named and not comparable(project).startswith(comparable(named) + "/")
        return project, named if is_top else outermost

    def _within_worktree(self, holder: str, rest: str, branch: str) -> str:
        """Drop a worktree's name from the start of `rest`. Like a branch's, it may have a slash."""
        if named := _up_to_branch(rest, branch):
            return rest[len(named) :]
        parts = rest.split("/")
        one, two = (comparable(holder + "/".join(parts[:n])) in self._spellings for n in (1, 2))
        return "/".join(parts[2 if two and not one else 1 :])


def _up_to_branch(path: str, branch: str) -> str:
    """Return `path` as far as a folder that is named after `branch`, as worktrees tend to be."""
    if not branch:
        return ""
    names = "|".join(map(re.escape, [branch, branch.replace("/", "-"), branch.rpartition("/")[2]]))
    # In a relative path the worktree's name comes first; a later match is some source folder.
    start = r".*[/\\]" if path.startswith("/") or is_windows(path) else ""
    match = re.match(rf"{start}(?:{names})(?=[/\\]|$)", path)
    return match[0] if match else ""


def _sibling(folder: str, seen_from: Standpoint) -> tuple[str, str] | None:
    """A session in `shop` that edits in `shop-hotfix`, where none has started, made a worktree."""
    project = seen_from.project
    siblings = [up for up in holders(folder) if up.startswith(comparable(project) + "-")]
    return (project, siblings[0]) if project and siblings else None
