"""Folds working folders into projects when no repository is there to ask."""

import re
from collections.abc import Iterable

import apsw

from recalld.remotes import repository_name

_HOME_OR_ABOVE = re.compile(r"(?:[A-Za-z]:)?(?:/(?:home|Users)(?:/[^/]+)?|/root|/tmp)?/?")


def is_windows(path: str) -> bool:
    return path[1:2] == ":" or path.startswith("\\\\")


def comparable(path: str) -> str:
    """Return a path in one spelling: Windows ones with forward slashes and in lower case."""
    if is_windows(path):
        path = path.replace("\\", "/").lower().replace(":/users", ":/Users", 1)
    return path.rstrip("/") or path


def enclosing(path: str, roots: Iterable[str]) -> list[str]:
    """Return those of `roots` that are `path` or hold it, outermost first."""
    return _enclosing(path, _by_spelling(roots))


def _by_spelling(roots: Iterable[str]) -> dict[str, list[str]]:
    spelt: dict[str, list[str]] = {}
    for root in sorted(roots):
        spelt.setdefault(comparable(root), []).append(root)
    return spelt


def _enclosing(path: str, roots: dict[str, list[str]]) -> list[str]:
    """A home folder holds nothing: it is where people start when they have no project in mind."""
    inner = comparable(path)
    parents = (inner[: slash.start()] for slash in re.finditer("/", inner))
    outers = [outer for outer in parents if outer in roots and not _HOME_OR_ABOVE.fullmatch(outer)]
    return [root for outer in (*outers, inner) for root in roots.get(outer, [])]


def fold_projects(db: apsw.Connection) -> None:
    """Give each unconfirmed root to the repository that it lies in, whatever came first."""

    def roots(condition: str) -> dict[str, list[str]]:
        rows = db.execute(f"SELECT DISTINCT root FROM folders WHERE {condition}")
        return _by_spelling(root for (root,) in rows)

    confirmed, likely = roots("confirmed"), roots("has_branch")
    for id, root, was in list(
        db.execute("SELECT id, root, project FROM folders WHERE NOT confirmed")
    ):
        project = _enclosing(root, confirmed)[-1:] or _enclosing(root, likely)[:1] or [root]
        if project[0] != was:
            db.execute("UPDATE folders SET project = ? WHERE id = ?", (project[0], id))


def count_projects(db: apsw.Connection) -> int:
    """Clones of one repository count once, whichever machine they are on."""
    rows = db.execute(
        """SELECT project, max(remote) FROM folders GROUP BY project
           HAVING max(EXISTS (SELECT 1 FROM turns WHERE folder = folders.id))"""
    )
    return len({repository_name(remote) or project for project, remote in rows})
