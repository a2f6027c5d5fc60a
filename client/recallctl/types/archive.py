"""Replies about the archive."""

from typing import Literal

from recallctl.types.base import Reply

FileOutcome = Literal["restored", "unchanged", "conflict", "failed"]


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
