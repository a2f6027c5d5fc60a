"""Lists a session's turns from the index alone, so that a reader can fetch only those in sight."""

import apsw

from recallctl.types.browsing import Outline, OutlineTurn
from recalld.history.citations import find_session, find_turn
from recalld.transcripts.times import format_time


def outline_session(db: apsw.Connection, id: str) -> Outline:
    """`id` names a session, or a turn of one."""
    session, asked = find_session(db, id), None
    if session is None:
        cited = find_turn(db, id)
        session, asked = find_session(db, cited.session_id), cited.recall_id
    uuid = db.execute("SELECT uuid FROM sessions WHERE id = ?", (session,)).get
    rows = db.execute(
        """SELECT uuid, started, name, origin, subagent, passages FROM turns
           WHERE id IN (SELECT turn FROM copies WHERE session = ?) ORDER BY started, uuid""",
        (session,),
    )
    turns = [
        OutlineTurn(f"{uuid}:{turn}", format_time(started), name, origin, helper or None, passages)
        for turn, started, name, origin, helper, passages in rows
    ]
    times = db.execute("SELECT time FROM compactions WHERE session = ? ORDER BY time", (session,))
    return Outline(uuid, asked, turns, [format_time(time) for (time,) in times])
