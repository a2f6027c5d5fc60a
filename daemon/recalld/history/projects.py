"""Says which project a folder means. Every feature asks here, so that they all agree."""

import os
from dataclasses import dataclass, replace

import apsw

from recalld.archive.capture import PublishedRules
from recalld.archive.links import Link, is_one, route
from recalld.archive.manifest import Repository
from recalld.archive.repositories import find_repository, read_repository, why_denied
from recalld.history.membership import WorkingFolder, WorkingFolders
from recalld.index import ledger
from recalld.paths import below, enclosing

_PROBED_FOLDERS = 50


@dataclass(frozen=True)
class Project:
    """A repository with its worktrees, clones and former folders; or a plain folder."""

    path: str  # what new lessons and notes are filed under
    paths: list[str]  # all that they may have been filed under
    own: list[WorkingFolder]
    others: list[WorkingFolder]  # of other repositories that have had one of the same paths
    links: list[Link]

    @property
    def folders(self) -> list[int]:
        return [folder.id for folder in self.own]


def project_of(db: apsw.Connection, directory: str) -> Project:
    folders = WorkingFolders(db)
    links = _current_links(db, folders)
    repository = folders.repository_of(directory, (link.new.root for link in links))
    project = _project(folders, links, repository)
    own = {*project.own, *_gone_subfolders(folders, repository)}
    # A note may have been written here before history knew the folder.
    paths = {*project.paths, *(folder.project for folder in own), find_repository(directory).root}
    return replace(project, paths=sorted(paths), own=_in_order(own))


def all_projects(db: apsw.Connection) -> list[Project]:
    """Return those that have sessions, the latest first. No working folder is in two."""
    folders, projects = WorkingFolders(db), []
    links = _current_links(db, folders)
    taken: set[WorkingFolder] = set()
    # A folder without marks is left for a repository to claim first.
    for folder in sorted(folders.all, key=lambda f: (not f.repository.is_marked, -f.last_active)):
        if folder not in taken:
            project = _project(folders, links, folder.repository)
            own = {folder, *project.own} - taken
            _, now = route(links, (folder.project, folder.repository))[-1]
            projects.append(replace(project, path=now.root, own=_in_order(own)))
            taken |= own
    # A folder stays known when its turns settle on another copy's, as it may join two clones.
    used = {folder for (folder,) in db.execute("SELECT DISTINCT folder FROM turns")}
    projects = [project for project in projects if used.intersection(project.folders)]
    return sorted(projects, key=lambda p: (-max(f.last_active for f in p.own), p.path))


def project_paths(db: apsw.Connection) -> set[str]:
    """Return the top folder of every project and clone that has sessions."""
    return {project for (project,) in db.execute("SELECT project FROM folders")}


def branches_by_project(db: apsw.Connection) -> list[tuple[str, str]]:
    """Return each project with each branch that a turn of it began on."""
    sql = "SELECT DISTINCT project, branch FROM folders JOIN turns ON folder = folders.id"
    return list(db.execute(sql))


def stored_links(db: apsw.Connection) -> list[Link]:
    return (ledger.load_capture(db, PublishedRules) or PublishedRules()).links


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


def _current_links(db: apsw.Connection, folders: WorkingFolders) -> list[Link]:
    """A plain folder that a project moved to may have become a repository since."""
    links = stored_links(db)
    return [
        link
        if link.new.is_marked or any(is_one(link.new, other.old) for other in links)
        else Link(link.old, folders.repository_of(link.folder, [link.folder]), link.folder)
        for link in links
    ]


def _project(folders: WorkingFolders, links: list[Link], repository: Repository) -> Project:
    own, ends = folders.of_repository(repository), {repository}
    joined: list[Link] = []
    while found := _touching(links, ends | {f.repository for f in own if f.repository.is_marked}):
        links = [link for link in links if link not in found]
        joined += found
        for end in {end for link in found for end in (link.old, link.new)} - ends:
            own |= folders.of_repository(end)
            ends.add(end)
    # What was done in a plain folder went with it, whichever repository has its path now.
    own |= _of_plain_folders(folders, joined)
    own -= _of_plain_folders(folders, links)

    roots = {*(end.root for end in ends), *(folder.project for folder in own)}
    others = {folder for root in roots for folder in folders.at(root)} - own
    # Before a worktree or another spelling was folded in, it was a project of its own.
    roots |= {f.root for f in own if f.root != f.project and not below(f.root, f.project)}
    return Project(repository.root, sorted(roots), _in_order(own), _in_order(others), joined)


def _touching(links: list[Link], known: set[Repository]) -> list[Link]:
    return [
        link for link in links if any(is_one(link.old, r) or is_one(link.new, r) for r in known)
    ]


def _of_plain_folders(folders: WorkingFolders, links: list[Link]) -> set[WorkingFolder]:
    return {
        f for link in links if not link.old.is_marked for f in folders.unmarked_at(link.old.root)
    }


def _gone_subfolders(folders: WorkingFolders, repository: Repository) -> set[WorkingFolder]:
    """The index cannot fold them into a repository in which it has seen no session."""
    under = folders.under(repository.root) if repository.confirmed else []
    inside = {folder.project for folder in under if not folder.repository.confirmed}
    return {
        folder
        for root in inside
        if enclosing(root, [repository.root]) and not folders.marked_at(root)
        for folder in folders.at(root)
        if not folder.repository.confirmed
    }


def _in_order(folders: set[WorkingFolder]) -> list[WorkingFolder]:
    return sorted(folders, key=lambda folder: (folder.started, folder.last_active, folder.id))
