"""Which working folders are of one repository. A path alone does not tell: it may be reused."""

import os
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

import apsw

from recalld.archive.manifest import Repository
from recalld.archive.repositories import (
    cloned_at,
    find_repository,
    has_same_remote,
    is_same,
    last_name,
    with_first_commit,
)
from recalld.paths import comparable, enclosing, holders, place_key, repository_name

REPOSITORY = "project, remote, confirmed, clone, first_commit"  # columns of `folders`


def as_repository(project: str, remote: str, confirmed: int, clone: str, commit: str) -> Repository:
    return Repository(project, remote, bool(confirmed), clone, commit)


class WorkingFolder(NamedTuple):
    """Where a session began, with the repository that was there at the time."""

    id: int
    path: str
    root: str  # as it was recorded; `repository.root` is the project that it was folded into
    repository: Repository
    started: int  # when its first turn did
    last_active: int  # when its last turn started

    @property
    def project(self) -> str:
        return self.repository.root


class WorkingFolders:
    """Those that the index has. Each is read when it is first asked for, so keep this briefly."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._read: dict[tuple[str, ...], list[WorkingFolder]] = {}

    @property
    def all(self) -> list[WorkingFolder]:
        return self._where("1")

    def at(self, root: str) -> list[WorkingFolder]:
        """Return the folders of every repository that has had this path."""
        return self._where("project_key = ?", comparable(root))

    def under(self, root: str) -> list[WorkingFolder]:
        """Return the folders of the projects that lie inside this path."""
        start = comparable(root).rstrip("/")
        return self._where("project_key > ? AND project_key < ?", f"{start}/", f"{start}0")

    def marked_at(self, root: str) -> list[WorkingFolder]:
        return [folder for folder in self.at(root) if folder.repository.is_marked]

    def unmarked_at(self, root: str) -> set[WorkingFolder]:
        return {folder for folder in self.at(root) if not folder.repository.is_marked}

    def repository_of(self, directory: str, more_roots: Iterable[str] = ()) -> Repository:
        """Return the repository that `directory` lies in: the one on disk, or else the last."""
        if (here := find_repository(directory)).confirmed:
            return here
        same = self._where("place_key = ?", place_key(directory))
        known = [folder.project for folder in sorted(same, key=lambda f: f.last_active)]
        root = (known or self._enclosing(here.root, more_roots) or [here.root])[-1]
        if (marked := self.marked_at(root)) and not self._was_emptied(root):
            return max(marked, key=lambda folder: folder.last_active).repository
        return Repository(root)

    def of_repository(self, repository: Repository) -> set[WorkingFolder]:
        """Return the folders of a repository as it is, or as it once was, and of its clones."""
        states = self._states(repository)
        own = {f for f in self.marked_at(repository.root) if f.repository in states}
        own |= self._clones(repository, states)
        for root in {repository.root, *(folder.project for folder in own)}:
            own |= self._unmarked(root, repository, own)
        return own

    def _where(self, condition: str, *keys: str) -> list[WorkingFolder]:
        if (condition, *keys) not in self._read:
            rows = self._db.execute(
                f"""SELECT id, path, root, {REPOSITORY},
                        coalesce((SELECT min(started) FROM turns WHERE folder = folders.id), 0),
                        coalesce((SELECT max(started) FROM turns WHERE folder = folders.id), 0)
                    FROM folders WHERE {condition} ORDER BY id""",
                [key.encode(errors="replace").decode() for key in keys],  # a name may not be UTF-8
            )
            self._read[condition, *keys] = [
                WorkingFolder(id, path, root, as_repository(*repository), started, last_active)
                for id, path, root, *repository, started, last_active in rows
            ]
        return self._read[condition, *keys]

    def _enclosing(self, path: str, more_roots: Iterable[str]) -> list[str]:
        roots = (folder.project for outer in holders(path) for folder in self.at(outer))
        return enclosing(path, {*more_roots, *roots})

    def _states(self, repository: Repository) -> set[Repository]:
        """Return what it has been at its path. Each state shares something with the next."""
        marked = self.marked_at(repository.root)
        rest = {folder.repository for folder in marked}
        is_in_doubt = any(state.first_commit and not is_same(state, repository) for state in rest)
        if is_in_doubt and not repository.first_commit and _is_on_disk(repository):
            repository = with_first_commit(repository)  # only now, because it runs git
        states = {repository}
        while proven := {state for state in rest if any(is_same(state, one) for one in states)}:
            states, rest = states | proven, rest - proven
        # With only a remote on record, work since this `.git` was made must have been done in it.
        if made := min(filter(None, map(cloned_at, states)), default=0):
            since = (folder.repository for folder in marked if folder.last_active >= made)
            states |= {state for state in since if not state.clone}
        return states

    def _clones(self, repository: Repository, states: set[Repository]) -> set[WorkingFolder]:
        """Return the folders of each `.git` that has had one of the repository's remotes."""
        remotes = {repository_name(state.remote) for state in states} - {""}
        names = {"", *map(last_name, remotes)}
        with_remote = [f for remote in remotes for f in self._where("remote_key = ?", remote)]
        found = {
            folder
            for folder in with_remote
            if not folder.repository.clone or has_same_remote(folder.repository, repository)
        }
        for root, clone in {(f.project, f.repository.clone) for f in with_remote}:
            lives = [f for f in self.at(root) if clone and f.repository.clone == clone]
            # If it has had a remote of another name too, what we share may be a template.
            if {last_name(life.repository.remote) for life in lives} <= names:
                found.update(lives)
        return found

    def _unmarked(
        self, root: str, repository: Repository, own: set[WorkingFolder]
    ) -> set[WorkingFolder]:
        """A folder that left no mark goes with the repository that was next at its path."""
        marked = sorted(self.marked_at(root), key=lambda folder: folder.started)
        reached = list(accumulate((folder.last_active for folder in marked), max))
        found = set()
        for folder in self.unmarked_at(root):
            if (following := bisect_left(reached, folder.started)) < len(marked):
                is_ours = marked[following] in own
            elif root == repository.root:
                is_ours = not (repository.is_marked and self._was_emptied(root))
            else:
                is_ours = own.issuperset(marked)
            if is_ours or (folder.repository.confirmed and folder.repository == repository):
                found.add(folder)
        return found

    def _was_emptied(self, root: str) -> bool:
        """Its repository is gone, and whatever is begun in its place is another project."""
        try:
            had_git = any(folder.repository.clone for folder in self.at(root))
            return had_git and ".git" not in os.listdir(root)
        except OSError:
            return False


def _is_on_disk(repository: Repository) -> bool:
    return bool(repository.clone) and find_repository(repository.root).clone == repository.clone
