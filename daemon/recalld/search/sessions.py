"""Lists sessions, and shows a session or a turn in full."""

import apsw

from recallctl.types.sessions import Message, Session, SessionList, Transcript, Turn
from recalld.index.projects import relative_path
from recalld.search.citations import TITLE, Citation, cite, find_session, find_turn, within_session
from recalld.search.history import History
from recalld.search.scope import Scope
from recalld.transcripts.model import Entry
from recalld.transcripts.times import format_time


def list_sessions(db: apsw.Connection, scope: Scope, limit: int, pending: int) -> SessionList:
    newest = [describe_session(db, session) for session in scope.newest_sessions(db, limit)]
    newest.sort(key=lambda session: (session.timestamp, session.session_id))
    return SessionList(
        scope.session_count(db), len(newest), scope.name, pending, newest, scope.notes
    )


def describe_session(db: apsw.Connection, session: int) -> Session:
    uuid, title, agent, machine, started, ended, purged = db.execute(
        f"SELECT uuid, {TITLE}, agent, machine, started, ended, purged FROM sessions WHERE id = ?",
        (session,),
    ).get
    turns = list(
        db.execute(
            """SELECT project, branch FROM turns JOIN folders ON folders.id = folder
           WHERE turns.id IN (SELECT turn FROM copies WHERE session = ?)
           ORDER BY origin = 'user', started, uuid""",
            (session,),
        )
    )
    project, branch = turns[-1] if turns else ("", "")
    edits = db.execute(
        """SELECT DISTINCT edits.path, folders.path, project
           FROM edits JOIN turns ON turns.id = turn JOIN folders ON folders.id = folder
           WHERE turn IN (SELECT turn FROM copies WHERE session = ?)""",
        (session,),
    )
    return Session(
        session_id=uuid,
        title=title,
        project_path=project,
        branch=branch or None,
        agent=agent,
        machine=machine,
        timestamp=format_time(started or 0),
        ended=format_time(ended or 0),
        turns=len(turns),
        files_changed=sorted({relative_path(*edit) for edit in edits}),
        purged=bool(purged),
    )


def show(history: History, id: str, start: int = 0, limit: int | None = None) -> Transcript:
    """Show the session that `id` names, from its turn number `start`; or else the turn."""
    db = history.db
    session = find_session(db, id)
    if session is None:
        cited = [find_turn(db, id)]
        entries = history.entries([cited[0].turn])
    else:
        scope = within_session(session)
        turns = cite(db, scope.turn_ids(db) or [], scope).values()
        cited = sorted(turns, key=lambda turn: (turn.started, turn.turn_id))[start:][:limit]
        entries = history.entries([turn.turn for turn in cited], session)
    described = describe_session(db, cited[0].session if session is None else session)
    return Transcript(described, [_turn(turn, entries[turn.turn]) for turn in cited])


def _turn(cited: Citation, entries: list[Entry]) -> Turn:
    return Turn(
        recall_id=cited.recall_id,
        timestamp=format_time(cited.started),
        origin=cited.origin,
        subagent=cited.subagent or None,
        branch=cited.branch or None,
        messages=[_message(entry) for entry in entries],
    )


def _message(entry: Entry) -> Message:
    message = Message(entry.kind.name.lower(), format_time(entry.time), entry.text)
    message.replaced, message.failed = entry.replaced or None, entry.failed
    if call := entry.call:
        message.tool, message.call_id, message.subject = call.tool, call.id, call.subject or None
    return message
