"""Replies about the daemon."""

from recallctl.types.base import Reply


class Health(Reply):
    status: str
    version: str


class SkippedFile(Reply):
    """Lines that are archived but not indexed: damaged ones, and records of unknown types."""

    path: str
    damaged: int
    unknown: int


class Status(Reply):
    """Sizes are in bytes. `idle` is true when all that is on disk has been handled."""

    version: str
    pid: int
    roots: list[str]
    watching: bool
    idle: bool
    pending: int
    projects: int
    sessions: int
    purged: int
    turns: int
    files: int
    source_bytes: int
    archive_bytes: int
    index_bytes: int
    skipped: int
    skipped_files: list[SkippedFile]
    problems: list[str]
