"""A file as history knew it."""

from typing import Literal

from recallctl.types.base import Reply

How = Literal["written", "edited", "read", "found", "checkpoint", "deleted"]
HOWS: dict[How, str] = {
    "written": "written",
    "edited": "edited",
    "read": "read",
    "found": "found before a change",
    "checkpoint": "copied by the agent",
    "deleted": "deleted",
}


class FileVersion(Reply):
    """`lines` counts those that are known, and `whole` says that no other is missing.

    `request` is the start of its turn's prompt. `diff` is null unless it was asked for.
    """

    number: int
    timestamp: str
    recall_id: str
    request: str
    path: str
    branch: str | None
    how: How
    exact: bool
    whole: bool
    lines: int
    diff: str | None


class FileHistory(Reply):
    """`text` is the chosen `version`, and `exact` says that the file was so at the time asked for.

    `gaps` has the first and last line of each stretch that is not known, which `text` marks.
    `masked` says that secrets or control characters were taken out of `text`.
    """

    target: str
    pending: int
    notes: list[str]
    version: FileVersion
    exact: bool
    text: str
    gaps: list[tuple[int, int | None]]
    masked: bool
    versions: list[FileVersion]
    written: str | None
