"""A thread is the sessions of a project on one feature branch."""

from typing import NamedTuple

import apsw

from recalld.git import checked_out_branch, default_branch
from recalld.history.scope import Filters, Scope, resolve_scope

# Unrelated pieces of work share these, so they tie no sessions together.
_TRUNKS = frozenset({"", "HEAD", "main", "master", "trunk", "develop", "development", "dev"})
_MAX_SESSIONS = 10_000
# A turn has the branch that it began on, but may go on to check out another and commit there.
_MOVES = """SELECT turn, time, number, subject AS branch FROM git_calls
            WHERE aim = 'branch' AND directory NOT GLOB '*/tmp/*' AND directory NOT GLOB '$*'
            UNION ALL SELECT turn, time, number, branch FROM git_outputs WHERE branch != '' """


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
    moved_there = f"SELECT turn FROM ({_MOVES}) WHERE branch = :branch"
    scope.require(f"(turns.branch = :branch OR turns.id IN ({moved_there}))", branch=branch)
    sessions = scope.newest_sessions(db, _MAX_SESSIONS)
    return Thread(branch, sessions, scope) if sessions else None


def branches_of(db: apsw.Connection, turn: int) -> list[tuple[int, str]]:
    """Return each branch that a turn was on, with the time from which it was."""
    rows = db.execute(
        f"""SELECT 0 AS time, -1 AS number, branch FROM turns WHERE id = ?1
            UNION ALL SELECT time, number, branch FROM ({_MOVES}) WHERE turn = ?1
            ORDER BY time, number""",
        (turn,),
    )
    return [(time, branch) for time, _, branch in rows]


def branch_at(branches: list[tuple[int, str]], time: int) -> str:
    return next(branch for since, branch in reversed(branches) if since <= time)
