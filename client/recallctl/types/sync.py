"""Replies about sync."""

from recallctl.types.base import Reply


class SyncStatus(Reply):
    """`unsent` is the lag in source bytes. `last_synced` ends the last pass without a problem."""

    target: str
    machine: str
    machines: list[str]
    key_file: str
    every: int
    running: bool
    unsent: int
    last_synced: str | None
    problems: list[str]


class SyncSetup(Reply):
    target: str
    machine: str
    machines: list[str]
    key_file: str
    key_created: bool


class SyncResult(Reply):
    """One pass. Sizes are of the encrypted objects. `ok` is false if there are `problems`."""

    ok: bool
    uploaded: int
    uploaded_bytes: int
    downloaded: int
    downloaded_bytes: int
    deleted: int
    requests: int
    problems: list[str]


class SyncSwitch(Reply):
    was_on: bool


class MachineName(Reply):
    machine: str
