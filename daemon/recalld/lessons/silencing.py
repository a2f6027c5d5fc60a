"""What hooks must never inject. It stays in the archive, and in search."""

import apsw

from recalld.errors import BadRequest, NotFound


def silenced(db: apsw.Connection) -> set[str]:
    return {item for (item,) in db.execute("SELECT item FROM silenced")}


def silence(db: apsw.Connection, id: str, is_silent: bool) -> None:
    """`id` names a lesson or an injected entry. Each of its parts may be a unique start."""
    known = db.execute(
        """SELECT id FROM lessons UNION SELECT item FROM injections
           UNION SELECT item FROM silenced"""
    )
    wanted = id.split(":")
    found = [
        item
        for (item,) in known
        if len(parts := item.split(":")) == len(wanted) and all(map(str.startswith, parts, wanted))
    ]
    if not found:
        raise NotFound(f"no entry has the id {id!r}; `recallctl memory injected` shows them")
    if len(found) > 1 and id not in found:
        raise BadRequest(f"{id!r} starts {len(found)} entries' ids; type more")
    sql = "REPLACE INTO silenced VALUES (?)" if is_silent else "DELETE FROM silenced WHERE item = ?"
    db.execute(sql, (id if id in found else found[0],))
