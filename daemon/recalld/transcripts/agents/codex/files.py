"""Which session a file under Codex's root belongs to, and what its first line says of it."""

import posixpath
import re
from collections.abc import Callable

from recalld.transcripts.fields import (
    UUID,
    Object,
    child,
    first_record,
    last_text,
    parsed_object,
    plain_id,
    text,
)
from recalld.transcripts.model import Disk, Lineage, Placement, Role

NAMES = "session_index.jsonl"
IMPORTS = "external_agent_session_imports.json"

_DATE = re.compile(r"rollout-(\d{4})-(\d\d)-(\d\d)")


def parent_of(meta: Object) -> str:
    """Return the session that a subagent works for; empty for a session of the user's."""
    spawn = child(child(child(meta, "source"), "subagent"), "thread_spawn")
    parent = text(meta, "parent_thread_id") or text(spawn, "parent_thread_id")
    top = text(meta, "session_id")
    return top if parent and top not in ("", text(meta, "id")) else parent


def _first_payload(head: bytes) -> Object:
    first = first_record(head)
    return child(first, "payload") if first.get("type") == "session_meta" else {}


def place(path: str, first_bytes: Callable[[], bytes]) -> Placement | None:
    name = posixpath.basename(path)
    if not name.endswith(".jsonl"):
        return None
    if (bundle := posixpath.dirname(path)) in (NAMES, IMPORTS):
        return Placement(name.removesuffix(".jsonl"), bundle, Role.SIDE)
    meta = _first_payload(head := first_bytes())
    if parent := parent_of(meta):
        return Placement(plain_id(parent), name, Role.SUBAGENT)
    if not meta and b"\n" not in head and len(head) < 1 << 20:
        return None
    named = UUID.search(name)
    session = text(meta, "id") or (named[0] if named else name.removesuffix(".jsonl"))
    return Placement(plain_id(session), name, Role.TRANSCRIPT)


def locate(session: str, name: str, folder: str) -> str:
    if name in (NAMES, IMPORTS):
        return f"{name}/{session}.jsonl"
    day = _DATE.match(name)
    return "/".join(["sessions", *(day.groups() if day else ()), name])


def identify(name: str, head: bytes) -> str:
    if not (id := plain_id(text(meta := _first_payload(head), "id"))):
        return ""
    time = re.sub(r"\W", "-", text(meta, "timestamp")[:19])
    is_usual = _DATE.match(name) and name.endswith(".jsonl")
    return locate(id, name if is_usual else f"rollout-{time}-{id}.jsonl", "")


def original(imports: bytes) -> str:
    """Return the id of the session that Codex says it imported."""
    ids = UUID.findall(last_text(imports, "source_path"))
    return ids[-1] if ids else ""


def working_folder(path: str, head: bytes, disk: Disk) -> str:
    return text(_first_payload(head), "cwd")


def lineage(line: bytes) -> Lineage:
    """A fork repeats its elders' first lines too. A compaction lists the prompts before it."""
    record = parsed_object(line)
    if record.get("type") != "session_meta":
        return Lineage(is_new=bool(record) and record.get("type") != "compacted")
    meta = child(record, "payload")
    origins = plain_id(text(meta, "id")), plain_id(text(meta, "forked_from_id"))
    return Lineage(origins=origins, is_header=True)
