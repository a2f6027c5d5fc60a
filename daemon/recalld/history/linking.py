"""Works out which links `project link` and `unlink` mean, and where links lead."""

import os
from collections.abc import Collection

import apsw

from recalld.archive.links import Link, is_one, route
from recalld.archive.manifest import Repository
from recalld.archive.repositories import find_repository, is_same, with_first_commit
from recalld.errors import BadRequest, Conflict, NotFound
from recalld.history.membership import WorkingFolders
from recalld.history.projects import stored_links
from recalld.history.sessions import last_place
from recalld.paths import absolute, below, comparable, is_windows, usual_spelling

_SEE_LIST = "`recallctl project list` shows those that have"


def plan_links(
    db: apsw.Connection, links: list[Link], noted: Collection[str], old: str, new: str
) -> list[Link]:
    """Return one link for each project in `old`. `noted` are the projects that have notes."""
    folders = WorkingFolders(db)
    roots = {*noted, *(f.project for f in folders.all), *(link.new.root for link in links)} - {""}
    known = set(map(comparable, [*roots, *(f.path for f in folders.all)]))

    def exists(folder: str) -> bool:
        return os.path.isdir(folder) or comparable(folder) in known

    if not (existing := list(filter(exists, _spellings(new)))):
        raise NotFound(f"{new} is neither a folder here nor one with history; {_SEE_LIST}")
    old, new = _with_history(old, roots, folders), existing[-1]
    if comparable(old) == comparable(new):
        raise BadRequest(f"OLD and NEW are the same folder, {new}")
    planned: list[Link] = []
    for root in sorted({comparable(root): root for root in sorted(roots)}.values()):
        rest = below(root, old)
        is_moved_down = below(new, old) is not None and below(root, new) is not None
        if rest is not None and not is_moved_down and exists(new + rest):
            planned.append(_link(folders, [*links, *planned], root, new + rest))
    if not planned:
        raise NotFound(f"{new} has none of the projects that were in {old}; link each by itself")
    return planned


def links_from(links: list[Link], old: str) -> list[Link]:
    """Return the links that `project unlink OLD` means."""
    for folder in _spellings(old):
        inside = [link for link in links if below(link.old.root, folder) is not None]
        if inside:
            return inside
    for link in links:
        if comparable(link.folder) in map(comparable, _spellings(old)):
            raise NotFound(f"{old} is the new name of {link.old.root}; unlink that")
    raise NotFound(f"{old} is not linked; `recallctl project list` shows the links")


def moved_to(db: apsw.Connection, key: tuple[str, str, str]) -> str | None:
    """Return the folder here that links lead to from a session's (machine, agent, id)."""
    place = last_place(db, key)
    later = route(stored_links(db), place)[1:] if place else []
    ways = (way for path, repository in reversed(later) for way in (path, repository.root))
    return next(filter(os.path.isdir, ways), None)


def _spellings(folder: str) -> list[str]:
    """Agents record real paths. But a symbolic link is often left where a folder used to be."""
    if is_windows(folder := usual_spelling(folder)):
        return [folder.rstrip("/\\")]
    parent, name = os.path.split(folder := absolute(folder, "/"))
    return [folder, os.path.join(os.path.realpath(parent), name), os.path.realpath(folder)]


def _with_history(old: str, roots: set[str], folders: WorkingFolders) -> str:
    for folder in _spellings(old):
        if any(below(root, folder) is not None for root in roots):
            return folder
    if folders.at(holder := folders.repository_of(old).root):
        raise BadRequest(f"{old} is a part of the project {holder}; link that as a whole")
    raise NotFound(f"{old} has no history; {_SEE_LIST}")


def _link(folders: WorkingFolders, links: list[Link], root: str, folder: str) -> Link:
    new = folders.repository_of(folder, [folder])
    if new == find_repository(folder):
        new = with_first_commit(new)
    if comparable(new.root) == comparable(root):
        raise BadRequest(f"{folder} is a part of the project {root} already")
    old = _one_that_moved(folders, links, root, new)

    def is_old(other: Repository) -> bool:
        return comparable(other.root) == comparable(root) and is_one(other, old)

    for link in links:
        if is_old(link.old):
            if comparable(link.folder) == comparable(folder):
                return link
            raise Conflict(f"{root} is linked to {link.folder}; unlink it first")
    if any(is_old(later) for _, later in route(links, (folder, new))):
        raise Conflict(f"that would be a circle: {new.root} is linked to {root}; unlink it first")
    return Link(old, new, folder)


def _one_that_moved(
    folders: WorkingFolders, links: list[Link], root: str, new: Repository
) -> Repository:
    """Several may have had the path. Take the one that is at `new` now, or the last that left."""
    latest_first = sorted(folders.marked_at(root), key=lambda folder: -folder.last_active)
    known = [folder.repository for folder in latest_first]
    known += [link.new for link in links if comparable(link.new.root) == comparable(root)]
    present = with_first_commit(find_repository(root))
    if comparable(present.root) != comparable(root):
        present = Repository(root)
    proven = [state for state in (*known, present) if is_same(state, new)]
    left = [state for state in known if state.is_marked and not is_same(state, present)]
    was_plain = not new.is_marked and folders.unmarked_at(root)
    return [*proven, *left, *([] if was_plain else known), Repository(root)][0]
