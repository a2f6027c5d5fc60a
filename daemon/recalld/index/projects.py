"""Folds working folders into projects when no repository is there to ask."""

import re
from collections.abc import Iterable

import apsw

_HOME_OR_ABOVE = re.compile(r"(?:[A-Za-z]:)?(?:/(?:home|Users)(?:/[^/]+)?|/root|/tmp)?/?")


def is_windows(path: str) -> bool:
    return path[1:2] == ":" or path.startswith("\\\\")


def comparable(path: str) -> str:
    """Return a path in one spelling: Windows ones with forward slashes and in lower case."""
    if is_windows(path):
        path = path.replace("\\", "/").lower().replace(":/users", ":/Users", 1)
    return path.rstrip("/") or path


def enclosing(path: str, roots: Iterable[str]) -> list[str]:
    """Return those of `roots` that are `path` or hold it, outermost first.

    A home folder holds nothing: it is where people start when they have no project in mind.
    """
    inner = comparable(path)
    found = [
        (len(outer), root)
        for root in roots
        if inner == (outer := comparable(root))
        or (inner.startswith(outer + "/") and not _HOME_OR_ABOVE.fullmatch(outer))
    ]
    return [root for _, root in sorted(found)]


def fold_projects(db: apsw.Connection) -> None:
    """Give each unconfirmed root to the repository that it lies in, whatever came first."""
    confirmed = [
        root for (root,) in db.execute("SELECT DISTINCT root FROM folders WHERE confirmed")
    ]
    likely = [root for (root,) in db.execute("SELECT DISTINCT root FROM folders WHERE has_branch")]
    for (root,) in list(db.execute("SELECT DISTINCT root FROM folders WHERE NOT confirmed")):
        project = enclosing(root, confirmed)[-1:] or enclosing(root, likely)[:1] or [root]
        db.execute(
            "UPDATE folders SET project = ?1 WHERE root = ?2 AND NOT confirmed AND project != ?1",
            (project[0], root),
        )


def repository_name(remote: str) -> str:
    """Make `git@host:a/b.git`, `ssh://git@host:22/a/b` and `https://host/a/b` the same."""
    address = re.sub(r"^([\w+]+://[^/]+?):\d+/", r"\1/", remote.lower())
    return re.sub(":/?", "/", re.sub(r"^(?:[\w+]+://)?(?:[^@/]+@)?|(?:\.git)?/?$", "", address))


def count_projects(db: apsw.Connection) -> int:
    """Clones of one repository count once, whichever machine they are on."""
    rows = db.execute("SELECT project, max(remote) FROM folders GROUP BY project")
    return len({repository_name(remote) or project for project, remote in rows})
