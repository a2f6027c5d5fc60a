"""Sessions, and turns in full."""

from msgspec import field

from recallctl.types.base import Reply
from recallctl.types.search import ScopeName


class Commit(Reply):
    """`hash` is as short as git printed it, and null if it never did. `recall_id` is the turn
    that made it, and null for a commit that is known only from the repository."""

    hash: str | None
    subject: str
    timestamp: str
    recall_id: str | None


class PullRequest(Reply):
    """`recall_id` is the turn that opened it."""

    number: int
    url: str
    title: str
    timestamp: str
    recall_id: str


class Session(Reply):
    """`timestamp` is its start. `files_changed` are relative to the project where they can be."""

    session_id: str
    title: str
    project_path: str
    branch: str | None
    agent: str
    machine: str
    timestamp: str
    ended: str
    turns: int
    files_changed: list[str]
    purged: bool
    commits: list[Commit]
    pull_requests: list[PullRequest]
    author: str | None = None  # of a teammate's session
    prompts_only: bool = False  # it was purged before recall saw it, and cannot be restored


class SessionList(Reply):
    """The newest `count` of the `sessions` in scope, oldest first."""

    sessions: int
    count: int
    scope: ScopeName
    pending: int
    results: list[Session]
    notes: list[str]


class Message(Reply):
    """`kind` is prompt, rejection, answer, task, plan, reply, report, summary, command, edit,
    call, result, thinking, interrupt, pull_request, memory, or error for a failure of the agent.

    `subject` is a call's command or file. `attachments` has `image` or `document` for each that
    came with it.
    """

    kind: str
    timestamp: str
    text: str
    tool: str | None = None
    call_id: str | None = None
    subject: str | None = None
    replaced: str | None = None
    failed: bool = False
    attachments: list[str] = field(default_factory=list)


class Turn(Reply):
    """`origin` is user, subagent or summary; or document, for a memory file or a plan."""

    recall_id: str
    timestamp: str
    origin: str
    subagent: str | None
    branch: str | None
    messages: list[Message]
    commits: list[Commit]
    pull_requests: list[PullRequest]


class Transcript(Reply):
    """`compactions` has their times, if a whole session or a portion of it was asked for.

    `next` is the `start` of the following portion, if there is one.
    """

    session: Session
    turns: list[Turn]
    notes: list[str] = field(default_factory=list)
    compactions: list[str] = field(default_factory=list)
    next: int | None = None
