"""What machines tell each other: notes, what a person did to lessons, and what was dropped.

Lessons that no one has touched stay behind: each machine distils them, under the same ids.
"""

from collections.abc import Callable, Iterable
from typing import Any

import apsw
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from recalld.index.text import Cleaner
from recalld.lessons import store
from recalld.lessons.ageing import enforce_cap
from recalld.lessons.store import StoredLesson
from recalld.lessons.versions import keep_version


class _Drop(Struct):
    id: str
    dropped: int
    wording: str = ""


def export_notes(db: apsw.Connection) -> list[dict[str, Any]]:
    """The same memory always gives the same records."""
    drops = [
        _Drop(*row) for row in db.execute("SELECT id, time, wording FROM dropped WHERE shared")
    ]
    exported = msgspec.to_builtins([*store.select(db, "touched > 0"), *drops])
    return sorted(exported, key=lambda record: record["id"])


def merge_notes(
    db: apsw.Connection,
    clean: Cleaner,
    exported: Iterable[dict[str, Any]],
    is_forgotten: Callable[[str], bool] = lambda session: False,
) -> int:
    """Take in another machine's records, and count the changes. The newest change wins."""
    changes, projects = 0, set()
    for fields in exported:
        theirs: _Drop | StoredLesson | None
        if "dropped" in fields:
            theirs = msgspec.convert(fields, _Drop)
        else:
            theirs = store.without_sessions(msgspec.convert(fields, StoredLesson), is_forgotten)
        if not theirs:
            continue
        ours = next(iter(store.select(db, "id = ?", theirs.id)), None)
        if not _is_newer(db, theirs, ours):
            continue
        changes += 1
        if affected := theirs if isinstance(theirs, StoredLesson) else ours:
            keep_version(db, affected.project, "sync", in_a_run=True)
            projects.add(affected.project)
        if isinstance(theirs, StoredLesson):
            sources = [
                replace(s, quote=clean(s.quote), query=clean(s.query)) for s in theirs.sources
            ]
            text, about = clean(theirs.text), clean(theirs.about)
            store.save(db, replace(theirs, text=text, about=about, sources=sources))
        else:
            store.bury(db, theirs.id, theirs.dropped, theirs.wording)
    for project in projects:
        enforce_cap(db, [project])
    return changes


def _is_newer(db: apsw.Connection, theirs: StoredLesson | _Drop, ours: StoredLesson | None) -> bool:
    time = theirs.touched if isinstance(theirs, StoredLesson) else theirs.dropped
    if drop := db.execute("SELECT time, shared FROM dropped WHERE id = ?", (theirs.id,)).get:
        return bool(time > drop[0] and drop[1])
    if ours and isinstance(theirs, StoredLesson):
        # The text settles a tie, so that both machines settle it alike.
        return (time, theirs.text) > (ours.touched, ours.text)
    return not ours or time >= ours.touched
