"""Replies about the daemon."""

from typing import Literal

from msgspec import field

from recallctl.types.base import Reply
from recallctl.types.memory import MemoryStatus
from recallctl.types.sync import SyncStatus
from recallctl.types.team import TeamStatus

SemanticState = Literal["loading", "embedding", "ready", "failed"]


class Health(Reply):
    status: str
    version: str


class SkippedFile(Reply):
    """Lines that are archived but not indexed: damaged ones, and records of unknown types."""

    path: str
    damaged: int
    unknown: int


class Unread(Reply):
    """What one version of an agent wrote and no reader knows: records, and whole sessions."""

    agent: str
    version: str
    records: int
    sessions: int


class SemanticStatus(Reply):
    """Search by meaning: the turns that are `embedded`, and those `remaining`."""

    model: str
    state: SemanticState
    embedded: int
    remaining: int
    problem: str | None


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
    memory: MemoryStatus
    semantic: SemanticStatus | None = None
    sync: SyncStatus | None = None
    team: TeamStatus | None = None
    unread: list[Unread] = field(default_factory=list)
