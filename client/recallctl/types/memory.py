"""Lessons and notes, and what hooks injected."""

from typing import Literal

from recallctl.types.base import Reply

LessonKind = Literal[
    "note", "excerpt", "fix", "gotcha", "decision", "preference", "command", "fact"
]
LessonOrigin = Literal["user", "agent", "behaviour", "model"]
CureOutcome = Literal["worked", "failed", "unused"]
LessonStatus = Literal["pending", "approved", "invalidated"]

# How people and agents are told of each.
ORIGINS = {
    "user": "the user's words",
    "agent": "the agent's words",
    "behaviour": "observed",
    "model": "a model's summary",
}
CURE_OUTCOMES = {
    "worked": "the cure then worked",
    "failed": "the cure then failed",
    "unused": "the agent then did something else",
}


class Source(Reply):
    """A turn that a lesson cites, or the session in which a note was written.

    `query` is the search that found the turn, if it was captured from one.
    """

    recall_id: str
    timestamp: str
    quote: str
    query: str


class Lesson(Reply):
    """`uses` counts the sessions that recalled it, and `strength` fades without them.

    `origin` says whether it is the user's words, the agent's, what was seen to happen, or a
    model's summary. `about` has the words that bring it up. Hooks skip one that is `silenced`.
    """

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
    origin: LessonOrigin
    about: str
    silenced: bool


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


class Packet(Reply):
    """A stretch of a session, with the task for a model. `left` counts the sessions after it."""

    id: str
    session_id: str
    left: int
    text: str


class NextPacket(Reply):
    """`packet` is null when nothing is left to read."""

    packet: Packet | None


class Learning(Reply):
    """The lessons that an answer added or changed, and why its other facts were refused."""

    results: list[Lesson]
    refused: list[str]


class Friction(Reply):
    """An error that keeps coming. `cure` worked `worked` of the `tried` times.

    `lesson` is the id of the lesson that holds the cure, and `sources` are the newest turns.
    """

    error: str
    command: str
    count: int
    sessions: int
    last_seen: str
    cure: str | None
    worked: int
    tried: int
    lesson: str | None
    sources: list[str]


class FrictionList(Reply):
    """`file` is where a cure would be promoted to."""

    count: int
    results: list[Friction]
    file: str


class Silence(Reply):
    """`results` are the ids of all that hooks may not inject."""

    results: list[str]


class MemoryStatus(Reply):
    """`model_budget` is the calls allowed a day, or null if no model command is set."""

    approved: int
    pending: int
    model_calls: int
    model_budget: int | None
    problem: str | None


class Injection(Reply):
    """An entry that a hook put before the agent of a session. `id` names what it quotes.

    For a cure, `outcome` says what came of it, once the session shows that.
    """

    session_id: str
    project_path: str
    timestamp: str
    event: str
    id: str
    reason: str
    text: str
    outcome: CureOutcome | None = None
    silenced: bool = False


class InjectionList(Reply):
    """The newest `count` entries, oldest first."""

    count: int
    results: list[Injection]
