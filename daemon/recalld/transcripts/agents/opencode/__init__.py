"""OpenCode's sessions, which it keeps in one SQLite file."""

import re
from collections.abc import Callable

from recalld.transcripts.agents.opencode.exports import from_export, to_export
from recalld.transcripts.agents.opencode.reader import OpenCodeReader
from recalld.transcripts.fields import child, first_record, text
from recalld.transcripts.model import Bundle, Disk, Format, Placement, Role, Takes

_EXPORT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"(?:info|messages)"\s*:')
_ID = re.compile(rb'"(?:id|sessionID)"\s*:\s*"(ses_\w{1,100})"')
_PARENT = re.compile(rb'"parentID"\s*:\s*"(ses_\w{1,100})"')


def part_name(session: str, parent: str) -> str:
    """`parent` is the user's session that a subagent works for."""
    return f"{parent}.{session}.jsonl" if parent else f"{session}.jsonl"


def _place(path: str, first_bytes: Callable[[], bytes]) -> Placement | None:
    name = path.rpartition("/")[2]
    session, *rest = name.split(".")
    return Placement(session, name, Role.SUBAGENT if len(rest) > 1 else Role.TRANSCRIPT)


def _locate(session: str, name: str, folder: str) -> str:
    return f"opencode.db/{name}"


def _identify(name: str, head: bytes) -> str:
    if not (_EXPORT.match(head) and (named := _ID.search(head))):
        return ""
    parent = _PARENT.search(head.partition(b'"messages"')[0])
    return _locate("", part_name(named[1].decode(), parent[1].decode() if parent else ""), "")


def _working_folder(path: str, head: bytes, disk: Disk) -> str:
    return text(child(first_record(head), "session"), "directory")


FORMAT = Format(
    folders=(),
    resume=("opencode", "--session"),
    place=_place,
    reader=OpenCodeReader,
    locate=_locate,
    working_folder=_working_folder,
    rewritten=(".jsonl",),
    identify=_identify,
    bundles=(Bundle("opencode*.db", Takes.ALL),),
    to_export=to_export,
    from_export=from_export,
    import_command=("opencode", "import"),
)
