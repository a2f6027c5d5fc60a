"""Reads sessions out of OpenCode's SQLite file, which is never written to and never blocked."""

import errno
import os
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import quote

import apsw

from recalld.times import parse_time
from recalld.transcripts.agents.opencode import part_name
from recalld.transcripts.agents.opencode.exports import as_lines
from recalld.transcripts.fields import Object, is_plain, parsed, parsed_object

_MESSAGE_BYTES = 10_000  # a guess, for the count of what is pending
_BUSY_MILLIS = 200
_MAX_DEPTH = 20

# Only a session's last two messages are looked at, so that this reads little more than an index.
# A message's row changes at the start and the end of each step, after its parts have.
_SESSIONS = """
    SELECT id, parent_id, (SELECT count(*) FROM message WHERE session_id = session.id),
           max(time_updated, coalesce((
               SELECT max(time_updated) FROM (
                   SELECT time_updated FROM message WHERE session_id = session.id
                   ORDER BY time_created DESC LIMIT 2)), 0)),
           title, (SELECT count(*) FROM part WHERE session_id = session.id)
    FROM session"""
# Where a column lies in an export, unless at the top and under its own name.
_PLACES = {
    "project_id": "projectID",
    "workspace_id": "workspaceID",
    "parent_id": "parentID",
    "share_url": "share.url",
    **{f"summary_{n}": f"summary.{n}" for n in ("additions", "deletions", "files", "diffs")},
    **{f"time_{n}": f"time.{n}" for n in ("created", "updated", "compacting", "archived")},
    **{f"tokens_{n}": f"tokens.{n}" for n in ("input", "output", "reasoning")},
    **{f"tokens_cache_{n}": f"tokens.cache.{n}" for n in ("read", "write")},
}
_JSON_COLUMNS = ("summary_diffs", "metadata", "revert", "permission", "model")


def list_sessions(path: str) -> Iterator[tuple[str, int, int, int]]:
    """Yield the name, size, time and mark of each session that has a message."""
    with _reading(path) as db:
        rows = list(db.execute(_SESSIONS))
    parents = {id: parent for id, parent, *_ in rows}
    for id, parent, messages, updated, title, parts in rows:
        for _ in range(_MAX_DEPTH):
            parent = parents.get(parent) or parent
        if messages and is_plain(name := part_name(str(id), parent or "")):
            mark = zlib.crc32(f"{title} {parts}".encode())
            yield name, messages * _MESSAGE_BYTES, parse_time(updated) or 0, mark


def read_session(path: str, name: str) -> bytes:
    id = name.split(".")[-2]
    parts: dict[str, list[Object]] = defaultdict(list)
    with _reading(path) as db:
        columns = [
            column for (column,) in db.execute("SELECT name FROM pragma_table_info('session')")
        ]
        if not (row := db.execute("SELECT * FROM session WHERE id = ?", (id,)).get):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        sql = "SELECT id, message_id, CAST(data AS BLOB) FROM part WHERE session_id = ? ORDER BY id"
        for part, message, data in db.execute(sql, (id,)):
            ids = {"id": part, "sessionID": id, "messageID": message}
            parts[message].append(parsed_object(data or b"") | ids)
        sql = """SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ?
                 ORDER BY time_created, id"""
        messages = [
            {
                "info": parsed_object(data or b"") | {"id": message, "sessionID": id},
                "parts": parts[message],
            }
            for message, data in db.execute(sql, (id,))
        ]
    return as_lines({"info": _info(dict(zip(columns, row, strict=True))), "messages": messages})


def _info(row: dict[str, Any]) -> Object:
    info: Object = {}
    for column, value in row.items():
        if value is not None:
            *above, name = _PLACES.get(column, column).split(".")
            holder = info
            for outer in above:
                holder = holder.setdefault(outer, {})
            holder[name] = parsed(str(value)) if column in _JSON_COLUMNS else value
    return info


@contextmanager
def _reading(path: str) -> Iterator[apsw.Connection]:
    """Unless it is told not to, even a reader makes a missing log and writes to `-shm`."""
    before = os.stat(path)
    is_open = os.path.exists(f"{path}-wal")
    options = "readonly_shm=1" * os.path.exists(f"{path}-shm") if is_open else "immutable=1"
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    try:
        with closing(apsw.Connection(f"file:{quote(os.fsencode(path))}?{options}", flags)) as db:
            db.set_busy_timeout(_BUSY_MILLIS)
            db.execute("BEGIN")
            yield db
    except (apsw.Error, UnicodeError) as error:
        raise OSError(errno.EIO, f"it is no database that recall knows ({error})", path) from error
    if not is_open and os.stat(path).st_mtime_ns != before.st_mtime_ns:
        raise OSError(errno.EAGAIN, "OpenCode changed it meanwhile", path)
