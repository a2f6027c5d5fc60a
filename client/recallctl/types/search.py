"""Replies to a search."""

from typing import Literal

from msgspec import UNSET, UnsetType

from recallctl.types.base import Reply

ScopeName = Literal["this", "project", "all"]
Category = Literal["decision", "issue", "pattern", "learning"]
SequelKind = Literal["fix", "decision", "objection", "reply"]


class Guidance(Reply):
    if_this_isnt_it: list[str]


class Successor(Reply):
    """The later turn that reversed a hit."""

    recall_id: str
    timestamp: str
    text: str


class Sequel(Reply):
    """How a hit's matter went on: its error's fix, the decision that it led to, or the user's
    objection or reply to it."""

    kind: SequelKind
    recall_id: str
    timestamp: str
    text: str


class Explanation(Reply):
    """`signals` has each ranking signal's points, and `terms` each matched term's weight."""

    signals: dict[str, float]
    terms: dict[str, float]
    missing: list[str]
    intent: Category | None
    age_days: float
    confidence: float


class HitLesson(Reply):
    """The lesson or note that a hit stands for."""

    id: str
    kind: str
    text: str


class Hit(Reply):
    """A turn, with verbatim excerpts. `timestamp` is its start.

    `confident` says that it looks like an answer, and `matched_in` names the fields that do.
    `other_machine` is true if `machine` is not this one; only a teammate's turn has an `author`.
    A hit from a memory file or a plan has no `session_id`, and its path is in `document`.
    """

    recall_id: str
    session_id: str
    project_path: str
    timestamp: str
    score: float
    category: Category | None
    agent: str
    machine: str
    branch: str | None
    subagent: str | None
    title: str
    purged: bool
    text: str
    tool_call: str
    highlights: list[str]
    superseded_by: Successor | None
    guidance: Guidance
    confident: bool = True
    matched_in: list[str] = []  # noqa: RUF012 (msgspec copies it)
    lesson: HitLesson | None = None
    other_machine: bool = False
    author: str | None = None
    document: str | None = None
    sequel: Sequel | None = None
    tool_result: str | UnsetType = UNSET
    thinking: str | UnsetType = UNSET
    explain: Explanation | UnsetType = UNSET


class SearchResult(Reply):
    """`sessions` counts those in scope, and `pending` the bytes not yet indexed.

    `masked` is there, and true, if the text is a secret that history holds.
    """

    sessions: int
    count: int
    scope: ScopeName
    confident: bool
    pending: int
    results: list[Hit]
    notes: list[str]
    total_matched: int | UnsetType = UNSET
    masked: bool | UnsetType = UNSET


class Claim(Reply):
    """A model's sentence. `quote` is copied from `source`, the id of a turn, lesson or file."""

    text: str
    quote: str
    source: str
    timestamp: str
    superseded_by: Successor | None


class Answer(Reply):
    """`outcome` is `absent` if history does not hold the answer.

    It is `unanswered` if there is no model or its reply was of no use, and `notes` then says why.
    `also` has the model's other wordings, and `search` the best turns for them all.
    """

    outcome: Literal["answered", "absent", "unanswered"]
    claims: list[Claim]
    also: list[str]
    search: SearchResult
    notes: list[str]


class TitleRow(Reply):
    id: str
    name: str
    timestamp: str
    author: str | None = None  # of a teammate's turn


class Titles(Reply):
    """Matching turns, unranked, newest first."""

    sessions: int
    count: int
    total_matched: int
    scope: ScopeName
    pending: int
    rows: list[TitleRow]
    notes: list[str]
