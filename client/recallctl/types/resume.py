"""Where some work stopped."""

from msgspec import field

from recallctl.types.base import Reply
from recallctl.types.sessions import Commit, Session


class Evidence(Reply):
    """Words or a path, and the turn that they come from."""

    text: str
    recall_id: str


class CheckRun(Reply):
    """The last run of a test, linter or build. With `edited_since`, it may be out of date."""

    command: str
    recall_id: str
    error: str | None
    edited_since: bool


class Snapshot(Reply):
    """What the transcript has no evidence for is empty. `cut_short`: it stopped mid-turn."""

    goal: Evidence | None = None
    last_request: Evidence | None = None
    files_changed: list[Evidence] = field(default_factory=list)
    delivered: list[Evidence] = field(default_factory=list)  # commits and pull requests
    checks_passed: list[CheckRun] = field(default_factory=list)
    checks_failing: list[CheckRun] = field(default_factory=list)
    rejected: list[Evidence] = field(default_factory=list)
    open_questions: list[Evidence] = field(default_factory=list)
    open_tasks: list[Evidence] = field(default_factory=list)
    next_step: Evidence | None = None
    last_reply: Evidence | None = None
    cut_short: bool = False


class SavedSnapshot(Reply):
    """An agent's own account of its session."""

    session_id: str
    timestamp: str
    text: str


class Checkout(Reply):
    """What git says has become of the work. `branch` is the one that is checked out now.

    `commits` came after the session and changed its files, and `other_commits` counts the rest.
    `uncommitted` and `gone` are among the files that it changed.
    """

    path: str
    branch: str | None
    merged_into: str | None
    merged_by: Commit | None
    commits: list[Commit]
    other_commits: int
    uncommitted: list[str]
    gone: list[str]


class Resumption(Reply):
    """`text` is all of it as Markdown. `branch` is set if `session` and `earlier` are a thread.

    `resume` and `restore` are commands, and `handoff` is a file's path.
    """

    pending: int
    branch: str | None
    notes: list[str]
    text: str = ""
    session: Session | None = None
    snapshot: Snapshot | None = None
    saved: SavedSnapshot | None = None
    earlier: list[Session] = field(default_factory=list)
    resume: str | None = None
    restore: str | None = None
    handoff: str | None = None
    checkout: Checkout | None = None
