"""Lessons and notes, and what hooks injected."""

from typing import Literal

from recallctl.types.base import Reply

LessonKind = Literal["note", "excerpt", "fix", "gotcha", "decision", "preference"]
LessonStatus = Literal["pending", "approved", "invalidated"]


class Source(Reply):
    """A turn that a lesson cites, or the session in which a note was written.

    `query` is the search that found the turn, if it was captured from one.
    """

    recall_id: str
    timestamp: str
    quote: str
    query: str


class Lesson(Reply):
    """`uses` counts the sessions that recalled it, and `strength` fades without them."""

    id: str
    kind: LessonKind
    text: str
    project_path: str
    timestamp: str
    status: LessonStatus
    confidence: float
    pinned: bool
    strength: float
    uses: int
    files: list[str]
    sources: list[Source]
    invalidated_at: str | None
    invalidated_by: str | None


class LessonList(Reply):
    """`distilling` counts the sessions that are over and may still give lessons."""

    count: int
    results: list[Lesson]
    distilling: int = 0


class SavedLesson(Lesson):
    """`evicted` made room for it, and `replaced` are those that it contradicts."""

    evicted: list[Lesson]
    replaced: list[Lesson]


class Pruning(Reply):
    """`results` go first, in that order. The first `over` of them are beyond `keep`."""

    entries: int
    keep: int
    over: int
    pruned: bool
    results: list[Lesson]


class MemoryMatch(Reply):
    """A lesson, or a module of the project map. `ranks` has its place in each fused ranking."""

    id: str
    kind: str
    text: str
    files: list[str]
    score: float
    ranks: dict[str, int]


class MemoryMatches(Reply):
    count: int
    results: list[MemoryMatch]


class Distillation(Reply):
    """How many sessions were read, and how many new lessons they gave."""

    sessions: int
    approved: int
    pending: int


class MemoryStatus(Reply):
    """`model_budget` is the calls allowed a day, or null if no model command is set."""

    approved: int
    pending: int
    model_calls: int
    model_budget: int | None
    problem: str | None


class Injection(Reply):
    """An entry that a hook put before the agent of a session. `id` names what it quotes."""

    session_id: str
    project_path: str
    timestamp: str
    event: str
    id: str
    reason: str
    text: str


class InjectionList(Reply):
    """The newest `count` entries, oldest first."""

    count: int
    results: list[Injection]
