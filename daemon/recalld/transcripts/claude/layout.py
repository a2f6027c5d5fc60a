"""Which session a file under Claude Code's root belongs to."""

import re
from collections.abc import Callable

from recalld.transcripts.model import Placement, Role

_SESSION_ID = re.compile(rb'"sessionId"\s*:\s*"([\w.-]{1,128})"')
# Transcripts are set aside as `<id>.orphaned-<n>.jsonl`, `<id>.jsonl.orphaned-<n>` and
# `<id>.jsonl.superseded-<time>`.
_TRANSCRIPT = re.compile(
    r"(.+?)(?:\.orphaned-.*\.jsonl|\.jsonl(?:\.(?:orphaned|superseded)-.*)?)", re.S
)


def place(path: str, first_bytes: Callable[[], bytes]) -> Placement | None:
    match path.split("/"):
        case ["projects", _, name] if name.startswith("agent-") and name.endswith(".jsonl"):
            return _place_flat_subagent(name, first_bytes())
        case ["projects", _, name] if transcript := _TRANSCRIPT.fullmatch(name):
            return Placement(transcript[1], name, Role.TRANSCRIPT)
        case ["projects", _, session, *rest] if rest and session != "memory":
            is_subagent = rest[-1].endswith(".jsonl") and (
                rest[0] == "subagents" or rest[-1].startswith("agent-")
            )
            return Placement(session, "/".join(rest), Role.SUBAGENT if is_subagent else Role.SIDE)
        case ["tasks", session, *rest] if rest:
            return Placement(session, "/".join(["tasks", *rest]), Role.SIDE)
    return Placement("", path, Role.SIDE)


def _place_flat_subagent(name: str, head: bytes) -> Placement | None:
    """Older clients put subagents beside their session, so only a record names the parent."""
    if match := _SESSION_ID.search(head):
        return Placement(match[1].decode(), name, Role.SUBAGENT)
    if b"\n" not in head and len(head) < 4096:
        return None
    return Placement(name.removesuffix(".jsonl"), name, Role.SUBAGENT)
