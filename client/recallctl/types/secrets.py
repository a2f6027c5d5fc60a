"""Replies about masked secrets. None of them holds a value."""

from recallctl.types.base import Reply


class MaskedSecret(Reply):
    """`id` means something on this machine alone. `session_ids` has the newest first."""

    id: str
    kind: str
    first_seen: str | None
    last_seen: str | None
    session_ids: list[str]
    project_paths: list[str]


class Secrets(Reply):
    """The one seen last comes first. `removed` counts those that were taken out of the archive."""

    count: int
    results: list[MaskedSecret]
    removed: int
    pending: int


class SecretRemoval(Reply):
    """`removed` is false for a preview. `sources` are the agent's own files, which keep it."""

    removed: bool
    places: int
    files: int
    session_ids: list[str]
    sources: list[str]
    notes: list[str]
