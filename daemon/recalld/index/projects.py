"""Folds working folders into projects when no repository is there to ask."""

from collections import defaultdict

import apsw

from recalld.paths import agents_worktree, comparable, holders, repository_name, usual_spelling


def fold_projects(db: apsw.Connection) -> None:
    """Give each unconfirmed root to the repository that it lies in, whatever came first."""
    roots = _Roots(db)
    sql = "SELECT id, root, remote, project FROM folders WHERE NOT confirmed"
    for id, root, remote, was in list(db.execute(sql)):
        if (project := roots.project_of(root, repository_name(remote))) != was:
            sql = "UPDATE folders SET project = ?, project_key = ? WHERE id = ?"
            db.execute(sql, (project, comparable(project), id))


class _Roots:
    """What is known of each root, by its comparable path."""

    def __init__(self, db: apsw.Connection) -> None:
        self._spelt: dict[str, str] = {}
        self._confirmed: set[str] = set()
        self._with_branch: set[str] = set()
        self._remotes: dict[str, set[str]] = defaultdict(set)
        self._clones: dict[str, str] = {}  # one for each remote
        for root, remote, confirmed, has_branch in db.execute(
            "SELECT root, remote, confirmed, has_branch FROM folders ORDER BY confirmed DESC, root"
        ):
            key = comparable(root)
            self._spelt.setdefault(key, usual_spelling(root))
            self._confirmed.update([key] if confirmed else [])
            self._with_branch.update([key] if has_branch else [])
            if name := repository_name(remote):
                self._remotes[key].add(name)
                if not agents_worktree(root):
                    self._clones.setdefault(name, root)

    def project_of(self, root: str, remote: str) -> str:
        if worktree := agents_worktree(root):
            clone = self._clones.get(remote)
            return self.project_of(clone, remote) if clone else worktree
        *outer, own = holders(root)
        # A folder whose remote is known is no part of a repository that has another.
        outer = [key for key in outer if not remote or remote in self._remotes.get(key, [remote])]
        innermost = [key for key in (*outer, own) if key in self._confirmed][-1:]
        outermost = [key for key in outer if key in self._with_branch][:1]
        return self._spelt[(innermost or outermost or [own])[0]]
