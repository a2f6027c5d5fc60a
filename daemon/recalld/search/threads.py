"""A thread is the sessions of a project on one feature branch."""

from typing import NamedTuple

import apsw

from recalld.search.checkout import checked_out_branch, default_branch
from recalld.search.scope import Filters, Scope, resolve_scope

# Unrelated pieces of work share these, so they tie no sessions together.
_TRUNKS = frozenset({"", "HEAD", "main", "master", "trunk", "develop", "development", "dev"})
_MAX_SESSIONS = 10_000


class Thread(NamedTuple):
    branch: str
    sessions: list[int]  # newest first
    scope: Scope  # the project's turns on that branch


def is_feature_branch(branch: str | None) -> bool:
    return branch is not None and branch not in _TRUNKS


def find_thread(db: apsw.Connection, folder: str, branch: str | None = None) -> Thread | None:
    """Return the thread of `branch`, by default the one that is checked out in `folder`.

    There is none on a trunk, on a detached HEAD, or on a branch that no session has worked on.
    """
    branch = branch or checked_out_branch(folder)
    if not branch or not is_feature_branch(branch) or branch == default_branch(folder):
        return None
    scope = resolve_scope(db, Filters(sessions="project", project_dir=folder))
    # A turn has the branch that it began on, but may go on to create another and commit there.
    scope.require(
        """(turns.branch = :branch
            OR turns.id IN (SELECT turn FROM git_outputs WHERE git_outputs.branch = :branch))""",
        branch=branch,
    )
    sessions = scope.newest_sessions(db, _MAX_SESSIONS)
    return Thread(branch, sessions, scope) if sessions else None


def branch_at(db: apsw.Connection, turn: int, time: int) -> str:
    """Return the branch that a turn was on at `time`: the last one git named, or its first."""
    branch: str = db.execute(
        """SELECT coalesce((SELECT branch FROM git_outputs
                            WHERE turn = ?1 AND time <= ?2 AND git_outputs.branch != ''
                            ORDER BY time DESC, number DESC LIMIT 1), branch)
           FROM turns WHERE id = ?1""",
        (turn, time),
    ).get
    return branch
