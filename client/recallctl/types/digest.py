"""What was worked on in a period."""

from recallctl.types.base import Reply
from recallctl.types.resume import Evidence
from recallctl.types.search import ScopeName, Successor
from recallctl.types.sessions import Commit, PullRequest


class Decision(Evidence):
    """`superseded_by` is the turn that gave it up, which may come after the period."""

    superseded_by: Successor | None = None


class BranchDigest(Reply):
    """The work on one branch. `asked` and `changed` have the most telling first, `unfinished`
    the newest, and the other lists the oldest. `changed` quotes the agent on uncommitted work."""

    branch: str | None
    session_ids: list[str]
    timestamp: str
    ended: str
    asked: list[Evidence]
    decided: list[Decision]
    changed: list[Evidence]
    commits: list[Commit]
    pull_requests: list[PullRequest]
    unfinished: list[Evidence]
    files_changed: list[str]


class ProjectDigest(Reply):
    project_path: str
    branches: list[BranchDigest]


class Digest(Reply):
    """The busiest project comes first. `until` is null for a period that runs to the present."""

    sessions: int
    scope: ScopeName
    since: str
    until: str | None
    pending: int
    projects: list[ProjectDigest]
    notes: list[str]
