"""Shell history."""

from recallctl.types.base import Reply
from recallctl.types.search import ScopeName


class Command(Reply):
    """It ran `count` times, of which `failed` failed. With `cut`, only its start is here.

    `folder` and `recall_id` are those of the last run that worked, or else of the last run.
    `error` is that of the last run, if it failed.
    """

    command: str
    count: int
    failed: int
    folder: str
    last_worked: str | None
    last_run: str
    recall_id: str
    project_path: str
    error: str | None
    cut: bool


class CommandList(Reply):
    """`count` of the `total_matched` distinct commands in the `sessions` in scope."""

    sessions: int
    count: int
    total_matched: int
    scope: ScopeName
    pending: int
    results: list[Command]
    notes: list[str]
