"""Says which project a folder means. Every feature asks here, so that they all agree."""

import os
from dataclasses import dataclass, replace

import apsw

from recalld.archive.manifest import Repository
from recalld.archive.repositories import find_repository, read_repository, why_denied
from recalld.history.membership import WorkingFolder, WorkingFolders
from recalld.paths import below, comparable, enclosing

_PROBED_FOLDERS = 50


@dataclass(frozen=True)
class Project:
    """A repository with its worktrees and clones, or a plain folder."""

    path: str  # what new lessons and notes are filed under
    paths: list[str]  # all that they may have been filed under
    own: list[WorkingFolder]
    others: list[WorkingFolder]  # of other repositories that have had one of the same paths

    @property
    def folders(self) -> list[int]:
        return [folder.id for folder in self.own]


def project_of(db: apsw.Connection, directory: str) -> Project:
    folders = WorkingFolders(db)
    here = find_repository(directory)
    repository = here if here.confirmed else folders.last_repository(directory, here.root)
    own = folders.of_repository(repository) | _gone_subfolders(folders, repository)
    project = _project(folders, repository, own)
    return replace(project, paths=sorted({*project.paths, here.root}))


def all_projects(db: apsw.Connection) -> list[Project]:
    """Return those that have sessions, the latest first. Each working folder is in one."""
    folders, projects = WorkingFolders(db), []
    taken: set[WorkingFolder] = set()
    # A folder without marks is left for a repository to claim first.
    for folder in sorted(folders.all, key=lambda f: (not f.repository.is_marked, -f.last_active)):
        if folder not in taken:
            own = {folder, *folders.of_repository(folder.repository)} - taken
            projects.append(_project(folders, folder.repository, own))
            taken |= own
    return sorted(projects, key=lambda p: (-max(f.last_active for f in p.own), p.path))


def project_paths(db: apsw.Connection) -> set[str]:
    """Return the top folder of every project and clone that has sessions."""
    return {project for (project,) in db.execute("SELECT project FROM folders")}


def branches_by_project(db: apsw.Connection) -> list[tuple[str, str]]:
    """Return each project with each branch that a turn of it began on."""
    sql = "SELECT DISTINCT project, branch FROM folders JOIN turns ON folder = folders.id"
    return list(db.execute(sql))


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


def _project(folders: WorkingFolders, repository: Repository, own: set[WorkingFolder]) -> Project:
    roots = {repository.root, *(folder.project for folder in own)}
    others = {folder for root in roots for folder in folders.at(root)} - own
    # Before a worktree or another spelling was folded in, it was a project of its own.
    roots |= {folder.root for folder in own if not below(folder.root, folder.project)}
    return Project(repository.root, sorted(roots), _in_order(own), _in_order(others))


def _gone_subfolders(folders: WorkingFolders, repository: Repository) -> set[WorkingFolder]:
    """The index cannot fold them into a repository in which it has seen no session."""
    return {
        folder
        for folder in folders.all
        if repository.confirmed
        and not (folder.repository.confirmed or folders.marked_at(folder.project))
        and comparable(folder.project) != comparable(repository.root)
        and enclosing(folder.project, [repository.root])
    }


def _in_order(folders: set[WorkingFolder]) -> list[WorkingFolder]:
    return sorted(folders, key=lambda folder: (folder.started, folder.last_active, folder.id))
