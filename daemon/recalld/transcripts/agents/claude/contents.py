"""What Claude Code's calls, results and checkpoints show of the content of files."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct, json

from recalld.times import parse_time
from recalld.transcripts import surroundings
from recalld.transcripts.agents.claude.files import CHECKPOINTS
from recalld.transcripts.contents import (
    Change,
    Checkpoint,
    Hunk,
    Replacement,
    Sight,
    Stretch,
    numbered,
    unless_cut,
    written,
)
from recalld.transcripts.fields import Object, child, children, decoded, text

_NUMBER = re.compile(r" *(\d{1,9})[→\t]")
_SIGNS = (" ", "+", "-")


class _Patch(Struct, rename="camel"):
    structured_patch: Any = None


_PATCH = json.Decoder(_Patch)


def change_of(tool: str, fields: Object) -> Change:
    """`fields` are those of the call, or the same under other names in its result."""
    if tool == "Write" and isinstance(content := fields.get("content"), str):
        return written(content)
    if tool not in ("Edit", "MultiEdit"):
        return Change()
    replacements = [
        Replacement(
            text(edit, "old_string", "oldString"),
            text(edit, "new_string", "newString"),
            edit.get("replace_all", edit.get("replaceAll")) in (True, "true"),
            takes_newline=True,
        )
        for edit in children(fields, "edits") or [fields]
    ]
    if len(replacements) == 1 and not replacements[0].old:  # how an edit makes a new file
        return written(replacements[0].new)
    return Change(replacements=replacements)


def sight_of(tool: str, said: str, details: Raw) -> Sight:
    """A subagent's results have no `details`."""
    fields = decoded(details)
    if tool == "Read":
        return Sight(read=_stretch(child(fields, "file")) or numbered(said, _NUMBER))
    if "filePath" not in fields:
        return Sight()
    before = text(fields, "originalFile", "originalFileContents") or None
    is_stale = "staleRecovered" in fields
    return Sight(before, change_of(tool, fields), _hunks(fields), is_stale=is_stale)


def surroundings_of(tool: str, details: Raw) -> Iterator[str]:
    """The file as it was found is large, so it is decoded only if there are no hunks."""
    if tool not in ("Edit", "MultiEdit"):
        return
    try:
        hunks = _hunks({"structuredPatch": _PATCH.decode(details).structured_patch})
    except (ValueError, RecursionError):
        return
    for hunk in hunks:
        yield from surroundings.in_hunk(hunk.lines)
    if not hunks and (sight := sight_of(tool, "", details)).before and sight.change:
        yield from surroundings.in_file(sight.before, sight.change.replacements)


def _hunks(fields: Object) -> list[Hunk]:
    return [
        Hunk(max(0, start - 1), [x for x in lines if isinstance(x, str) and x.startswith(_SIGNS)])
        for hunk in children(fields, "structuredPatch")
        if isinstance(start := hunk.get("oldStart"), int)
        if isinstance(lines := hunk.get("lines"), list)
    ]


def checkpoints_in(snapshot: Raw, path: str | None, backup: Raw) -> Iterator[Checkpoint]:
    """A snapshot lists every file that is tracked, and a delta gives one with its `path`."""
    copies = {path: decoded(backup)} if path else child(decoded(snapshot), "trackedFileBackups")
    for tracked in copies:
        copy = child(copies, tracked)
        name, time = text(copy, "backupFileName"), parse_time(copy.get("backupTime"))
        if name and time:
            yield Checkpoint(tracked, f"{CHECKPOINTS}/{name}", time)


def _stretch(file: Object) -> Stretch | None:
    content, first, total = file.get("content"), file.get("startLine"), file.get("totalLines")
    if not (isinstance(content, str) and isinstance(first, int) and isinstance(total, int)):
        return None
    lines = list(map(unless_cut, content.split("\n")))
    if len(lines) != file.get("numLines"):  # as when it was asked for lines past the end
        return None
    if file.get("truncatedByTokenCap"):
        lines[-1] = None
    return Stretch(max(0, first - 1), lines, total)
