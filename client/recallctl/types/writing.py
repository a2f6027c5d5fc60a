"""Promotion, and changes to the user's files."""

from typing import Literal

from recallctl.types.base import Reply


class FileChange(Reply):
    """`path` has its links resolved. `diff` shows recall's lines, and none of the user's."""

    path: str
    action: Literal["create", "change", "delete"]
    diff: str


class Proposal(Reply):
    """To have `files` written, repeat the request with `token` as `confirm`."""

    written: bool
    token: str
    files: list[FileChange]
    notes: list[str]


class Version(Reply):
    number: int
    timestamp: str
    change: str


class VersionList(Reply):
    """Newest first. `path` is the file, or null for the project's memory."""

    path: str | None
    count: int
    results: list[Version]


class Promotion(Reply):
    """A line in one of the user's files. `reason` says why it is not `current`."""

    id: str
    path: str
    text: str
    status: Literal["current", "reversed", "dropped", "forgotten"]
    reason: str


class PromotionList(Reply):
    count: int
    results: list[Promotion]
    notes: list[str]


class Suggestion(Reply):
    """`sessions` recalled it. With `paths` it concerns those files, and suits a rule."""

    id: str
    text: str
    sessions: int
    to: str
    paths: list[str]


class SuggestionList(Reply):
    count: int
    results: list[Suggestion]
