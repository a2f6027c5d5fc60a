"""Sessions, and turns in full."""

from recallctl.types.base import Reply
from recallctl.types.search import ScopeName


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
    call, result, thinking, interrupt or pull_request. `subject` is a call's command or file."""

    kind: str
    timestamp: str
    text: str
    tool: str | None = None
    call_id: str | None = None
    subject: str | None = None
    replaced: str | None = None
    failed: bool = False


class Turn(Reply):
    """`origin` is user, subagent or summary."""

    recall_id: str
    timestamp: str
    origin: str
    subagent: str | None
    branch: str | None
    messages: list[Message]


class Transcript(Reply):
    session: Session
    turns: list[Turn]
