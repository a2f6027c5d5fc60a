"""Replies to `why`: a search's envelope, with more to each hit."""

from typing import Literal

from msgspec import field

from recallctl.types.base import Reply
from recallctl.types.search import Hit, ScopeName
from recallctl.types.sessions import Commit, PullRequest

TargetKind = Literal["file", "line", "function", "commit", "pull_request"]
Role = Literal["changed", "wrote", "committed", "opened", "linked", "led"]


class WhyHit(Hit, kw_only=True):
    """`role` is what the turn did. `earlier_request` is set when `request` says too little.

    For a file, `commits` are those that followed its edits; otherwise those asked about.
    `lines` are those of a range that the turn wrote.
    """

    role: Role
    request: str
    earlier_request: str | None
    reason: str
    files: list[str]
    commits: list[Commit]
    pull_requests: list[PullRequest]
    lines: list[int] = field(default_factory=list)


class WhyResult(Reply):
    """`target` is what was looked up. `confident` is false if the results are only a guess."""

    sessions: int
    count: int
    scope: ScopeName
    confident: bool
    pending: int
    results: list[WhyHit]
    notes: list[str]
    total_matched: int
    kind: TargetKind
    target: str
