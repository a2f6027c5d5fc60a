"""Which working folders belong to a project. A path alone does not tell: it may be reused."""

import os
from dataclasses import dataclass
from typing import NamedTuple

import apsw

from recalld.archive.manifest import Repository
from recalld.archive.repositories import (
    cloned_at,
    find_repository,
    read_repository,
    why_denied,
    with_first_commit,
)
from recalld.index.projects import comparable, enclosing
from recalld.remotes import repository_name

_PROBED_FOLDERS = 50


class Worked(NamedTuple):
    """A working folder, with its repository as it was when a session began there."""

    id: int
    path: str
    project: str
    remote: str
    confirmed: bool
    clone: str
    first_commit: str

    @property
    def repository(self) -> Repository:
        return Repository(self.project, self.remote, self.confirmed, self.clone, self.first_commit)


@dataclass
class Members:
    own: list[Worked]
    others: list[Worked]  # of other repositories that have had one of the same paths

    @property
    def ids(self) -> list[int]:
        return [folder.id for folder in self.own]


def worked_folders(db: apsw.Connection) -> list[Worked]:
    sql = "SELECT id, path, project, remote, confirmed, clone, first_commit FROM folders"
    return [Worked(*row) for row in db.execute(sql)]


def unreadable_folders(db: apsw.Connection) -> list[str]:
    """Say which of the user's recent projects recall may not read, and so cannot tell apart."""
    home, problems = os.path.join(os.path.expanduser("~"), ""), []
    sql = "SELECT path FROM folders WHERE NOT confirmed AND instr(path, ?) = 1 ORDER BY id DESC"
    for (path,) in db.execute(f"{sql} LIMIT {_PROBED_FOLDERS}", (home,)):
        try:
            read_repository(path)
        except PermissionError as error:
            problems.append(f"cannot tell which repository {path} is in: {why_denied(error)}")
    return problems


def period(db: apsw.Connection, folder: Worked) -> tuple[int, int]:
    """Return when its first and last turns started."""
    first, last = db.execute(
        """SELECT (SELECT min(started) FROM turns WHERE folder = ?1),
                  (SELECT max(started) FROM turns WHERE folder = ?1)""",
        (folder.id,),
    ).get
    return first or 0, last or 0


def project_members(db: apsw.Connection, directory: str) -> Members:
    """Return the working folders of the project that `directory` lies in, clones included."""
    here, folders = find_repository(directory), worked_folders(db)
    if here.confirmed:
        inner = {
            f.project for f in folders if not f.confirmed and enclosing(f.project, [here.root])
        }
        found = repository_members(db, here, folders)
        found.own += [f for f in folders if f.project in inner - {here.root}]
        return found

    wanted = comparable(directory)
    projects = {folder.project for folder in folders if comparable(folder.path) == wanted}
    projects = projects or set(enclosing(here.root, {f.project for f in folders})[-1:])
    found = Members([], [])
    for project in projects:
        there = [folder for folder in folders if folder.project == project]
        if not any(folder.confirmed for folder in there):
            found.own += there
            continue
        if _has_no_repository(project) and (former := [f for f in there if f.clone]):
            # The repository is gone, and whatever is begun in its place is another project.
            left = max(period(db, folder)[1] for folder in former)
            own = [f for f in there if not f.confirmed and period(db, f)[0] > left]
            part = Members(own, [folder for folder in there if folder not in own])
        else:
            last = max((f for f in there if f.confirmed), key=lambda f: period(db, f)[1])
            part = repository_members(db, last.repository, folders)
        found.own += part.own
        found.others += part.others
    return found


def repository_members(db: apsw.Connection, here: Repository, folders: list[Worked]) -> Members:
    """`here` is a repository as it is, or as it once was."""
    at_root = [folder for folder in folders if folder.project == here.root]
    is_in_doubt = any(f.first_commit and not is_same(f.repository, here) for f in at_root)
    if is_in_doubt and not here.first_commit and find_repository(here.root).clone == here.clone:
        here = with_first_commit(here)

    # A repository's earlier states vouch for one another: each shares something with the next.
    states, rest = {here}, {folder.repository for folder in at_root}
    while linked := {state for state in rest if any(is_same(state, known) for known in states)}:
        states, rest = states | linked, rest - linked
    # Earlier releases recorded only the remote, which may have changed since in the same `.git`.
    made = min(filter(None, map(cloned_at, states)), default=None)
    states |= {
        folder.repository
        for folder in at_root
        if folder.remote and not folder.clone and made and made <= period(db, folder)[1]
    }
    remotes = {repository_name(state.remote) for state in states if state.remote}

    def has_our_remote(folder: Worked) -> bool:
        return bool(folder.remote) and repository_name(folder.remote) in remotes

    # Two repositories that were cloned from one template have both had its remote.
    clones = {(f.project, f.clone) for f in folders if f.clone and has_our_remote(f)}
    names = set(map(_last_name, remotes))
    clones -= {(f.project, f.clone) for f in folders if _last_name(f.remote) not in {"", *names}}
    present = repository_name(here.remote)
    proven = {
        folder
        for folder in folders
        if folder.repository in states
        or (folder.project, folder.clone) in clones
        or (
            has_our_remote(folder)
            and (not folder.clone or repository_name(folder.remote) == present)
        )
    }
    projects = {here.root} | {folder.project for folder in proven}
    near = [folder for folder in folders if folder.project in projects]
    others = {f for f in near if f not in proven and (f.remote or f.clone)}
    # A folder that left no mark goes with the repository that was next at its path.
    for folder in set(near) - proven - others if others else ():
        since = period(db, folder)[0]
        marked = [f for f in near if f.project == folder.project and (f.remote or f.clone)]
        later = [f for f in marked if period(db, f)[1] >= since]
        following = min(later, key=lambda f: period(db, f)[0], default=None)
        if following in others or (not following and folder.project != here.root):
            others.add(folder)
    return Members([f for f in near if f not in others], [f for f in near if f in others])


def is_same(one: Repository, other: Repository) -> bool:
    """Tell whether two states, seen at one path, are proven to be of one repository."""
    names = [repository_name(state.remote) for state in (one, other) if state.remote]
    if (len(names) == 2 and names[0] == names[1]) or (one.clone and one.clone == other.clone):
        return True
    # Repositories that were made from one template share their first commit, but not their name.
    is_renamed = len(set(map(_last_name, names))) == 2
    return bool(one.first_commit) and one.first_commit == other.first_commit and not is_renamed


def _last_name(remote: str) -> str:
    return repository_name(remote).rpartition("/")[2]


def _has_no_repository(folder: str) -> bool:
    try:
        return ".git" not in os.listdir(folder)
    except OSError:
        return False
