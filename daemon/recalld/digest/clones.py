"""Tells which projects are clones of one repository, so that a digest names it once."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations

import apsw

from recalld.digest.parts import SessionPart
from recalld.history.actions import deep_files_edited
from recalld.history.projects import all_projects, branches_by_project
from recalld.history.threads import is_feature_branch
from recalld.paths import comparable


@dataclass
class _Traits:
    folder: str
    projects: set[int] = field(default_factory=set)  # several, if the path was reused
    has_remote: bool = False
    branches: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    pull_request_homes: set[str] = field(default_factory=set)

    def match(self, other: "_Traits") -> bool:
        if self.projects & other.projects:
            return True
        if self.has_remote and other.has_remote:
            return False
        # A folder that was gone before it was archived has no remote. Two other signs will do.
        shared = [
            posixpath.basename(self.folder) == posixpath.basename(other.folder),
            self.branches & other.branches,
            self.files & other.files,
            self.pull_request_homes & other.pull_request_homes,
        ]
        return self.folder == other.folder or sum(map(bool, shared)) >= 2


def busiest_clones(db: apsw.Connection, parts: list[SessionPart]) -> dict[str, str]:
    """Map the project of each part to the clone that stands for it, or to where it has moved."""
    projects = [project for project, _ in Counter(s.project for s in parts).most_common()]
    traits = {project: _Traits(_main_folder(project)) for project in projects}
    moved: dict[str, str] = {}
    for number, known in enumerate(all_projects(db)):
        for folder in known.own:
            if folder.project in traits:
                moved.setdefault(folder.project, known.path if known.links else "")
                traits[folder.project].projects.add(number)
                traits[folder.project].has_remote |= bool(folder.repository.remote)
    for project, branch in branches_by_project(db):
        if project in traits:
            traits[project].branches |= {branch} if is_feature_branch(branch) else set()
    for project, path in deep_files_edited(db):
        if project in traits:
            traits[project].files.add(path)
    for part in parts:
        own = traits[part.project]
        own.files |= {edit.location.path for edit in part.edits if "/" in edit.location.path}
        own.pull_request_homes |= {r.url.rpartition("/")[0] for r, _ in part.pull_requests}

    leaders = {project: project for project in projects}
    for one, other in combinations(projects, 2):
        if traits[one].match(traits[other]):
            kept, merged = sorted([leaders[one], leaders[other]], key=projects.index)
            leaders = {p: kept if leader == merged else leader for p, leader in leaders.items()}
    return {project: moved.get(leader) or leader for project, leader in leaders.items()}


def _main_folder(project: str) -> str:
    """Worktrees of `shop` are often kept beside it, in `shop-worktrees` or `shop.worktrees`."""
    return re.sub(r"(?<=\w)[-.]worktrees/.*", "", comparable(project))
