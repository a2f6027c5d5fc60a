"""Which session a file under Claude Code's root belongs to, and how project folders are named.

Those names collide, so they are only ever a hint.
"""

import re
import string
import struct
import unicodedata
from collections.abc import Callable
from fnmatch import fnmatchcase

from recalld.transcripts.agents.claude import history
from recalld.transcripts.fields import SESSION_ID, UUID, is_plain, records_in, text
from recalld.transcripts.model import Placement, Role

CHECKPOINTS = "file-history"  # copies of the files that a session edited, for `/rewind`
BY_SESSION = ("tasks", CHECKPOINTS)  # these have a folder for each session

# Transcripts are set aside as `<id>.orphaned-<n>.jsonl`, `<id>.jsonl.orphaned-<n>` and
# `<id>.jsonl.superseded-<time>`.
_TRANSCRIPT = re.compile(
    r"(.+?)(?:\.orphaned-.*\.jsonl|\.jsonl(?:\.(?:orphaned|superseded)-.*)?)", re.S
)


_NAME_CHARS = 200  # a longer name is cut, and ends in a hash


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
        case [folder, session, *rest] if rest and folder in BY_SESSION:
            return Placement(session, "/".join([folder, *rest]), Role.SIDE)
        case [history.FILE, name]:
            return Placement(name.removesuffix(".jsonl"), history.NAME, Role.TRANSCRIPT)
    return Placement("", path, Role.SIDE)


def _place_flat_subagent(name: str, head: bytes) -> Placement | None:
    """Older clients put subagents beside their session, so only a record names the parent."""
    if match := SESSION_ID.search(head):
        return Placement(match[1].decode(), name, Role.SUBAGENT)
    if b"\n" not in head and len(head) < 4096:
        return None
    return Placement(name.removesuffix(".jsonl"), name, Role.SUBAGENT)


def project_folder(working_folder: str) -> str:
    """The client names it after the real path, with its links resolved."""
    name = _dashed("[^A-Za-z0-9]", working_folder)
    return name if len(name) <= _NAME_CHARS else f"{name[:_NAME_CHARS]}-{_hash(working_folder)}"


def project_folder_pattern(pattern: str) -> str:
    """Turn a glob over working folders into one over the names of their project folders."""
    pattern = re.sub(r"\[[^]]{1,255}\]", "?", re.sub(r"\*+", "*", pattern))
    name = _dashed("[^A-Za-z0-9*?]", pattern)
    return name if len(name) <= _NAME_CHARS else name[:_NAME_CHARS].rstrip("*") + "*"


def project_folder_of(path: str) -> str | None:
    """Return the project folder that a root-relative path lies in."""
    parts = path.split("/")
    return parts[1] if parts[0] == "projects" and len(parts) > 2 else None


def likely_path(session: str, name: str, working_folder: str) -> str:
    """Return where a session's file belongs, undoing `place`."""
    top, _, rest = name.partition("/")
    if rest and top in BY_SESSION:
        return f"{top}/{session}/{rest}"
    if name == history.NAME:
        return f"{history.FILE}/{session}.jsonl"
    is_beside = "/" not in name and ".jsonl" in name
    inside = name if is_beside else f"{session}/{name}"
    return f"projects/{project_folder(working_folder) or 'recovered'}/{inside}"


def identify(name: str, head: bytes) -> str:
    """A fork's first records may bear the id of another session, so a name that is an id counts."""
    for record in records_in(head):
        if "uuid" in record and "message" in record and is_plain(id := text(record, "sessionId")):
            if record.get("isSidechain") and is_plain(helper := text(record, "agentId")):
                return likely_path(id, f"subagents/agent-{helper}.jsonl", text(record, "cwd"))
            id = named[0] if (named := UUID.match(name)) else id
            return likely_path(id, f"{id}.jsonl", text(record, "cwd"))
    return ""


def _dashed(unfit: str, name: str) -> str:
    """The client counts in UTF-16, where an emoji is two characters."""
    return re.sub(unfit, lambda match: "--" if ord(match[0]) > 0xFFFF else "-", name)


def _hash(path: str) -> str:
    """Java's string hash, without its sign, in base 36."""
    value, digits = 0, ""
    for (unit,) in struct.iter_unpack("<H", path.encode("utf-16-le", "surrogatepass")):
        value = (31 * value + unit) % 2**32
    value = min(value, 2**32 - value)
    while value:
        value, digit = divmod(value, 36)
        digits = (string.digits + string.ascii_lowercase)[digit] + digits
    return digits or "0"


def is_filed_under(pattern: str, relative: str, or_below: bool) -> bool:
    """Tell whether a file lies in a project folder that is named after a matching folder."""
    if (name := project_folder_of(relative)) is None:
        return False
    # Each letter outside ASCII became a dash, so the two ways to write an accent differ.
    spellings = {unicodedata.normalize(form, pattern) for form in ("NFC", "NFD")}
    return any(
        fnmatchcase(name.lower(), project_folder_pattern(spelling).lower() + below)
        for spelling in spellings
        for below in ("", "-*" * or_below)
    )
