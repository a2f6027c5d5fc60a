"""Replies about the archive."""

from typing import Literal

from msgspec import field

from recallctl.types.base import Reply

FileOutcome = Literal["restored", "unchanged", "conflict", "failed", "partial"]


class RestoredFile(Reply):
    session_id: str
    path: str
    size: int
    outcome: FileOutcome
    note: str | None


class Restoration(Reply):
    """`resume` is the command that continues the session, when one was asked for."""

    restored: int
    unchanged: int
    failed: int
    files: list[RestoredFile]
    resume: str | None


class Imported(Reply):
    """Counts sessions. `kept_out` are excluded, forgotten, frozen or of an ignored agent."""

    added: int
    known: int
    kept_out: int
    agents: dict[str, int]  # of those that were added
    problems: list[str]


class Damage(Reply):
    path: str
    problem: str
    mended: bool
    session_id: str | None = None


class CheckResult(Reply):
    """`ok` is false if any damage was found, mended or not. `size` is in source bytes."""

    ok: bool
    deep: bool
    sessions: int
    files: int
    size: int
    damage: list[Damage]


class ForgottenSession(Reply):
    """`only_copy` is true if the agent's files no longer hold all of it."""

    session_id: str
    title: str
    project_path: str
    timestamp: str | None
    turns: int
    only_copy: bool = False


class ForgottenLesson(Reply):
    id: str
    kind: str
    text: str


class Derived(Reply):
    """Something else that holds some of the text: a session, the user's lesson or a file."""

    kind: Literal["fork", "note", "file"]
    id: str
    title: str


class Forgetting(Reply):
    """`forgotten` is false for a preview. `sources` are the agent's own files, which stay."""

    forgotten: bool
    sessions: list[ForgottenSession]
    files: int
    size: int
    sources: list[str]
    derived: list[Derived]
    with_derived: bool
    notes: list[str]
    everywhere: bool = False
    lessons: list[ForgottenLesson] = field(default_factory=list)  # those that go with it


class CaptureGap(Reply):
    """`project_path` is None for everywhere, and `until` while capture is still off."""

    project_path: str | None
    since: str
    until: str | None


class CaptureState(Reply):
    """`on` is false while capture is off everywhere. `frozen` counts sessions and lone files."""

    on: bool
    gaps: list[CaptureGap]
    exclude: list[str]
    frozen: int
    problem: str | None
