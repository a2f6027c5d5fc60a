"""Ties edits to the commit that took them in."""

import posixpath
from fnmatch import fnmatchcase

from recalld import git
from recalld.history.outcomes import MadeCommit
from recalld.why.inquiry import Finding, Inquiry

# A later commit is more likely to be other work than the late commit of this.
_COMMITTED_WITHIN_MS = 7 * 24 * 3600 * 1000


def add_commits(inquiry: Inquiry, found: list[Finding], typed: str) -> None:
    """The session's own commit is preferred. One made by hand is known only to git."""
    for finding in found:
        finding.commits = [*_next_in_session(inquiry, finding)]
    uncommitted = [finding for finding in found if not finding.commits]
    if uncommitted and (place := inquiry.in_checkout(typed)):
        log = git.commits_touching(*place, since=min(f.edits[-1].time for f in uncommitted) - 1000)
        for finding in uncommitted:
            edited = finding.edits[-1].time // 1000 * 1000  # git keeps whole seconds
            later = (c for c in log if 0 <= c.authored - edited <= _COMMITTED_WITHIN_MS)
            finding.commits += sorted(later, key=lambda commit: commit.authored)[:1]


def could_hold(commit: MadeCommit, path: str) -> bool:
    """What was staged is relative to a folder that is not known, so any part may match."""
    for staged in commit.staged:
        part = posixpath.normpath(staged.replace("\\", "/")).rpartition("../")[2]
        if part in (".", "..", ":") or "$" in part or part.endswith(f"/{path}"):
            return True
        if fnmatchcase(f"/{path}/", f"*/{part.replace('[', '[[]')}/*"):
            return True
    return not commit.staged


def _next_in_session(inquiry: Inquiry, finding: Finding) -> list[MadeCommit]:
    """Return the commit after each edit: a long turn may change and commit a file many times."""
    commits = inquiry.timeline(finding.cited.session).commits
    following: list[MadeCommit] = []
    for edit in finding.edits:
        later = (c for c in commits if c.time >= edit.time and could_hold(c, edit.location.path))
        if edit.location.project and (commit := next(later, None)) and commit not in following:
            following.append(commit)
    return following
