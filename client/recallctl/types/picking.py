"""Choosing a session, and going on with it."""

from recallctl.types.base import Reply


class Choice(Reply):
    """A session, with enough of it to know it by. `excerpt` is what matched, if a turn did."""

    session_id: str
    title: str
    project_path: str
    branch: str | None
    agent: str
    ended: str
    purged: bool
    goal: str
    last_request: str
    last_reply: str
    excerpt: str
    highlights: list[str]


class Choices(Reply):
    """Those with the words in their title come first, then the best matches; or the newest."""

    pending: int
    results: list[Choice]
    notes: list[str]


class Launch(Reply):
    """`command` is for a shell, and continues the session. `restored` counts files put back."""

    session_id: str
    command: str
    restored: int
    notes: list[str]
